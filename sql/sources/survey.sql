-- How the cells of each column are spelled: one row for each shape that occurs in a column.
-- All columns go through one long column, so the query is no harder to plan for 2,000 than for 2.
WITH cells AS (
    SELECT unnest([$cells]) AS written, unnest($positions) AS position, unnest($known) AS known
    FROM $source
),
-- Once the first rows have shown what a column is like, one cheap test passes over more of the
-- same. The numbers are those of `Known` in survey.py.
news AS (
    SELECT position, written, $tidy AS cell
    FROM cells
    WHERE written IS NOT NULL AND NOT CASE known
        WHEN 0 THEN false
        WHEN 1 THEN written >= '0' AND written <> '?' AND strlen(written) = length(written)
                    AND NOT suffix(written, ' ') AND NOT suffix(written, chr(9))
        WHEN 2 THEN strlen(written) <= 15
                    AND CAST(try_cast(written AS BIGINT) AS VARCHAR) IS NOT DISTINCT FROM written
        WHEN 3 THEN regexp_full_match(written, '$shortest')
        WHEN 4 THEN regexp_full_match(written, '-?(0|[1-9]\d{0,14})(\.\d+)?([eE][+-]?\d\d?)?')
        WHEN 5 THEN strlen(written) = 10
                    AND CAST(try_cast(written AS DATE) AS VARCHAR) IS NOT DISTINCT FROM written
        WHEN 6 THEN regexp_full_match(written, '\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d(\.\d+)?')
                    AND try_cast(written AS TIMESTAMP) IS NOT NULL
        WHEN 7 THEN regexp_full_match(written, '\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d(\.\d+)?$zone')
                    AND try_cast(written AS TIMESTAMP) IS NOT NULL
        WHEN 8 THEN regexp_full_match(written, '-?(0|[1-9]\d{0,14})(,\d+)?')
    END
),
-- Spellings repeat, and the slow tests below need each only once.
spellings AS (
    SELECT position, cell, count(*) AS cells, bool_or(cell <> written) AS untidy
    FROM news
    GROUP BY position, cell
),
shapes AS (
    SELECT *, CASE
        WHEN position < 0 THEN cell
        WHEN cell IN ('', '?') THEN 'lost'
        WHEN cell IN ('*', '-') THEN 'mark'
        WHEN lower(cell) IN ($absent) THEN 'absent'
        WHEN cell IN ('TRUE', 'FALSE') THEN 'capital boolean'
        WHEN lower(cell) IN ('true', 'false') THEN 'boolean'
        WHEN regexp_full_match(cell, '(?i)[+-]?inf(inity)?') THEN 'infinity'
        WHEN NOT regexp_matches(cell, '\d') THEN 'text'

        WHEN regexp_full_match(cell, '[+-]?(0|[1-9]\d{0,17})') THEN 'integer'
        WHEN regexp_full_match(cell, '[+-]?[1-9]\d{18,37}') THEN 'long integer'
        WHEN regexp_full_match(cell, '[+-]?(0\d+(\.\d*)?|\d{39,300})') THEN 'code'
        WHEN regexp_full_match(cell, '[+-]?[1-9]\d{0,2}\.\d{3}') THEN 'point or thousands'
        WHEN regexp_full_match(cell, '[+-]?[1-9]\d{0,2},\d{3}') THEN 'comma or thousands'
        WHEN regexp_full_match(cell, '[+-]?((0|[1-9]\d*)(\.\d*)?|\.\d+)([eE][+-]?\d{1,3})?')
             AND isfinite(try_cast(cell AS DOUBLE)) THEN 'point'
        WHEN regexp_full_match(cell, '[+-]?(0|[1-9]\d*),\d+([eE][+-]?\d\d?)?') THEN 'comma'
        WHEN regexp_full_match(cell, '[+-]?[1-9]\d{0,2}([$gaps]\d{3}){1,5}') THEN 'grouped integer'
        WHEN regexp_full_match(cell, '[+-]?[1-9]\d{0,2}(,\d\d)*([,$gaps]\d{3}){1,5}(\.\d+)?')
            THEN 'grouped point'
        WHEN regexp_full_match(cell, '[+-]?[1-9]\d{0,2}(([.$gaps]\d{3}){1,5},\d+|(\.\d{3}){2})')
            THEN 'grouped comma'
        WHEN regexp_full_match(cell, '[-(]?\p{Sc} ?-?\d[\d.,]*\)?|[+-]?\d[\d.,$gaps]*(%|\p{Sc})')
            THEN 'amount'

        WHEN regexp_full_match(cell, '\d{4}-\d\d-\d\d([ T]\d\d?:\d\d(:\d\d(\.\d+)?)?)?')
             AND try_cast(cell AS TIMESTAMP) IS NOT NULL THEN 'iso date'
        WHEN regexp_full_match(cell, '\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d(\.\d+)?$zone')
             AND try_cast(cell AS TIMESTAMPTZ) IS NOT NULL THEN 'zoned date'
        WHEN regexp_full_match(cell, '\d\d-\d\d-\d\d') THEN 'short date'
        WHEN regexp_full_match(cell, '(\d\d?/\d\d?/(\d\d){1,2}|\d\d?-\d\d?-\d{4})( .*)?') THEN CASE
            WHEN $day_first IS NULL THEN if($month_first IS NULL, 'text', 'month first')
            WHEN CAST(regexp_extract(cell, '\d+') AS INTEGER) > 12 THEN 'day first'
            WHEN CAST(regexp_extract(cell, '\d+') AS INTEGER)
                 = CAST(regexp_extract(cell, '[/-](\d+)', 1) AS INTEGER) THEN 'other date'
            ELSE 'day or month first' END
        WHEN regexp_full_match(
                 cell,
                 '(\d{4}[./-]\d\d?[./-]\d\d?|\d\d?\.\d\d?\.\d{4}|\d\d\.\d\d\.\d\d'
                 || '|(\d\d?[ -][A-Za-z]{3,9}[ -]|[A-Za-z]{3,9} \d\d?,? )(\d\d){1,2})( .*)?')
             AND $other_date IS NOT NULL THEN 'other date'
        ELSE 'text'
    END AS shape
    FROM spellings
)
SELECT position,
       shape,
       sum(cells) AS cells,
       min(cell) AS example,
       bool_or(untidy) AS untidy,
       bool_or(NOT regexp_full_match(cell, '$shortest|-?[1-9]\d{15,17}')) AS respelled,
       bool_or(contains(cell, ':')) AS timed,
       bool_or(contains(lower(cell), 'e')) AS scaled,
       max(strlen(regexp_extract(cell, '\d+'))) AS whole_digits,
       max(strlen(regexp_extract(cell, '\.(.*)', 1))) AS fraction_digits,
       min(cell) FILTER ($formatted IS NULL) AS unformatted,
       min(cell) FILTER (try_cast(cell AS BOOLEAN) IS NULL) AS not_boolean
FROM shapes
GROUP BY position, shape
