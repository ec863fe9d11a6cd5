"""Creates payments.duckdb: ten weeks of made-up card payments, of which a few are fraud."""

import duckdb

with duckdb.connect("payments.duckdb", config={"storage_compatibility_version": "v1.0.0"}) as con:
    con.execute("""
        -- The same numbers from 0 to 1 on every run.
        CREATE TEMP MACRO draw(i, name) AS md5_number_lower(name || i) % 10000 / 10000;

        CREATE TABLE payments AS
        SELECT
            1 + i // 4000 AS week,
            1 + floor(1500 * draw(i, 'amount') ^ 4)::INTEGER AS amount,
            ['XX', 'DE', 'FR', 'US'][1 + floor(4 * draw(i, 'country') ^ 0.5)::INTEGER] AS country,
            ['app', 'shop', 'web'][1 + floor(3 * draw(i, 'channel'))::INTEGER] AS channel,
            floor(1000 * draw(i, 'card') ^ 2)::INTEGER AS card_days,
            floor(6 * draw(i, 'tries') ^ 12)::INTEGER AS failed_tries,
            CASE
                WHEN draw(i, 'fraud') < CASE
                    WHEN failed_tries >= 5 AND channel = 'web' THEN 0.85
                    WHEN amount > 800 AND country = 'XX' THEN 0.6
                    WHEN card_days < 10 AND amount > 200 THEN 0.1 + amount / 3000
                    ELSE 0.004
                END
                THEN 'fraud' ELSE 'fine'
            END AS outcome
        FROM range(40000) AS numbers(i)
    """)
