"""Creates loans.duckdb: three years of made-up loans. An income of -999 was not declared."""

import duckdb

with duckdb.connect("loans.duckdb", config={"storage_compatibility_version": "v1.0.0"}) as con:
    con.execute("""
        -- The same numbers from 0 to 1 on every run.
        CREATE TEMP MACRO draw(i, name) AS md5_number_lower(name || i) % 10000 / 10000;
        CREATE TEMP MACRO logit(p) AS ln(p / (1 - p));

        CREATE TABLE loans AS
        SELECT
            i + 1 AS loan_id,
            2023 + i // 3000 AS year,
            18 + floor(55 * draw(i, 'age'))::INTEGER AS age,
            if(draw(i, 'told') < 0.06, -999, 12 + floor(110 * draw(i, 'income') ^ 2)::INTEGER)
                AS income,
            1 + floor(40 * draw(i, 'amount') ^ 2)::INTEGER AS amount,
            ['owner', 'parents', 'rent'][1 + floor(3 * draw(i, 'home'))::INTEGER] AS home,
            floor(4 * draw(i, 'arrears') ^ 8)::INTEGER AS arrears,
            CASE
                WHEN logit(0.0001 + 0.9998 * draw(i, 'luck')) < -2.4 + amount / 20 + 0.7 * arrears
                     + if(income = -999, 0.6, -income / 60) + if(home = 'rent', 0.6, 0)
                     + if(age < 25, 0.7, 0)
                THEN 'bad' ELSE 'good'
            END AS outcome
        FROM range(9000) AS numbers(i)
    """)
