-- One expression a line, over the table t. `engine:` limits a line to some engines, and `?` says that it may be not run.
i / j
-i / j
i / j * j
i / 2.0
1.0 * i / 4
? 1.0 * i / 3
round(1.0 * i / 3, 2)
? n / 3
n / 5
f / j
i % j
-i % j
? i / 0
? i % 0
i / nullif(j, 2)
(select avg(k) from u)
? (select sum(k) / count(*) from u)
(select max(a) from (select avg(k) over (order by k) as a from u) x)
spark: i div j
(select k from u order by k limit 1)
(select k from u order by k desc limit 1)
(select min(r) from (select k, row_number() over (order by k) as r from u) x where k is null)
(select min(r) from (select k, row_number() over (order by k desc) as r from u) x where k is null)
(select min(r) from (select last_value(k) over (order by k) as r from u) x)
(select count(*) from (select k / 2 as h from u group by k / 2) x)
(select count(*) from (select cast(k as {text}) as h, count(*) as c from u group by 1) x)
greatest(i, z)
least(i, z)
cast(n as int)
cast(-n as int)
? cast(f as int)
cast(f + 0.2 as int)
cast('12' as int)
? cast('1.5' as int)
? cast('abc' as int)
spark trino: try_cast('abc' as int)
spark trino: ? try_cast('1.5' as int)
spark trino: ? try_cast('2024-13-45' as date)
cast('1.255' as decimal(10, 2))
cast(i as {text})
cast(n as {text})
cast(d as {text})
cast(i > j as {text})
? cast(f as {text})
? cast(f * 1e20 as {text})
? cast(i / j as {text})
? cast(n / 5 as {text})
spark trino: cast(ts as {text})
? cast(s as varchar(2))
cast(ts as date)
cast(d as timestamp)
cast('2024-03-01' as date)
? cast('2024-3-1' as date)
? cast('2024-03-01 10:00:00' as date)
? cast('2024-03-01T10:00:00' as timestamp)
? cast('yes' as boolean)
cast(i as boolean)
? cast(d as int)
? i = '7'
? '1.0' = 1
? i + '1'
round(n)
round(-n)
? round(f)
floor(n) + ceil(n)
extract(year from d) + extract(quarter from d) + extract(month from d) + extract(day from d)
extract(dow from d)
extract(doy from d)
extract(week from d)
extract(hour from ts) / 4
extract(second from ts)
spark: dayofweek(d) * 100 + weekofyear(d)
trino: day_of_week(d) * 100 + week(d)
date_trunc('week', ts)
date_trunc('quarter', ts)
spark trino: cast(date_trunc('month', d) as {text})
spark: cast(trunc(d, 'MM') as {text})
d + interval '1' month
spark trino: cast(d + interval '1' day as {text})
ts - interval '3' hour
spark: cast(date_add(d, 1) as string) || cast(date_sub(d, 1) as string) || cast(add_months(d, 1) as string)
spark: cast(dateadd(day, 1, d) as string)
trino: cast(date_add('month', -1, d) as varchar)
spark: datediff(date '2024-05-01', ts)
spark: ? datediff(month, ts, timestamp '2024-05-01 00:00:00')
spark: datediff(month, ts, timestamp '2024-05-31 00:00:00')
spark: datediff(day, ts, timestamp '2024-04-01 00:00:00')
spark: timestampdiff(hour, ts, timestamp '2024-04-01 00:00:00')
spark: ? timestampdiff(month, d, date '2024-04-30')
trino: date_diff('month', d, date '2024-05-15')
trino: date_diff('day', ts, timestamp '2024-04-01 00:00:00')
trino: date_diff('week', d, date '2024-04-02')
trino: ? date_diff('month', d, date '2024-04-30')
? d - date '2024-01-01'
spark: date_format(ts, 'yyyy-MM-dd HH:mm')
trino: date_format(ts, '%Y-%m-%d %H:%i')
postgres: to_char(ts, 'YYYY-MM-DD HH24:MI')
spark: to_date('01/03/2024', 'dd/MM/yyyy')
postgres: to_date('01/03/2024', 'DD/MM/YYYY')
upper(s) || lower(s)
? upper('straße')
s = 'ab,c'
s like 'a%'
? 'a_' like 'a\_'
? s < 'a'
S
? "S"
s || cast(z as {text})
concat(s, cast(z as {text}))
concat_ws('-', s, cast(z as {text}), s)
? concat(s, i)
length(s) + position(',' in s)
substring(s, 2, 2)
? substring(s, 0, 2)
? substring(s, -1)
split_part(s, ',', 2)
split_part(s, ',', 3)
trim('  a ')
replace(s, ',', '')
lpad(s, 6, '0') || rpad(s, 2, '0')
regexp_replace('a1b1', '1', 'x')
spark trino: regexp_extract(s, '(z)', 1)
spark trino: regexp_extract(s, '(b),', 1)
spark trino: (select count_if(k > 9) from u where k > 9)
spark postgres: md5(s)
trino: lower(to_hex(md5(to_utf8(s))))
(select avg(cast(k * 0.25 as decimal(10, 2))) from u where k = 1 or k = 2)
(select sum(cast(k as decimal(10, 0))) / 4 from u)
(select round(sum(cast(k as decimal(10, 2))) / 7, 3) from u)
? (select coalesce(sum(cast(k as decimal(10, 2))), 0.125) from u where k > 9)
coalesce(cast(z as decimal(10, 2)), 0.125)
case when j = 0 then 0.0 else n / 5 end
