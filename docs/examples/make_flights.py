"""Creates flights.duckdb: a year of made-up flights. Hub evenings get worse in December."""

import duckdb

with duckdb.connect("flights.duckdb", config={"storage_compatibility_version": "v1.0.0"}) as con:
    con.execute("""
        -- The same numbers from 0 to 1 on every run.
        CREATE TEMP MACRO draw(i, name) AS md5_number_lower(name || i) % 10000 / 10000;

        CREATE TABLE flights AS
        SELECT
            i + 1 AS flight_id,
            1 + i // 1000 AS month,
            5 + floor(18 * draw(i, 'hour'))::INTEGER AS hour,
            ['AX', 'BL', 'CQ', 'DV'][1 + floor(4 * draw(i, 'carrier'))::INTEGER] AS carrier,
            ['Hub', 'North', 'South'][1 + floor(3 * draw(i, 'origin'))::INTEGER] AS origin,
            floor(90 * draw(i, 'delay') ^ 5)::INTEGER - 5 AS dep_delay,
            CASE
                WHEN dep_delay + 30 * (draw(i, 'air') - 0.6)
                     + if(origin = 'Hub' AND hour >= 17, if(month = 12, 26, 14), 0)
                     + if(carrier = 'CQ', 6, 0) > 15
                THEN 'late' ELSE 'on_time'
            END AS arrival
        FROM range(12000) AS numbers(i)
    """)
