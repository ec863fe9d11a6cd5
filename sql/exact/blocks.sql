-- The codes, the pairs, and which blocks each code lies in.
--
-- Given:  attributes(attribute, numeric, lost, first_value, bins)
--         places(code, place), for symbolic values that are not ordered as the engine sorts them
--         cases(id, class, n, codes, a1, a2, ...), where n equal rows are one case
--
-- Each attribute has a range of codes: lost, `*`, one `-` for each class, and then its values.
-- A block is never stored. It is a range of value codes and a few marks, so memory does not
-- grow with rows x cutpoints.

CREATE TABLE histogram_of_cases AS
SELECT code, class, sum(n)::BIGINT AS n
FROM (SELECT unnest(codes) AS code, class, n FROM cases)
GROUP BY code, class;

CREATE TABLE codes AS
SELECT unnest(range(lost, first_value + bins))::INTEGER AS code, attribute FROM attributes;

-- V: the values that an attribute takes in a class, where that class has a `-` in it.
CREATE TABLE concept_values AS
WITH seen AS (
    FROM histogram_of_cases JOIN codes USING (code) JOIN attributes USING (attribute)
)
SELECT attribute, numeric, class, dash.code AS dash, given.code AS value
FROM seen AS given
JOIN (SELECT attribute, class, code FROM seen WHERE code > lost + 1 AND code < first_value) AS dash
    USING (attribute, class)
WHERE given.code >= first_value;

-- The values that a case with each code may hold.
CREATE TABLE may_hold AS
WITH given AS (
    SELECT code, lost + 1 AS star
    FROM codes JOIN attributes USING (attribute)
    WHERE code >= first_value
)
SELECT code, code AS value FROM given
UNION ALL
SELECT star, code FROM given WHERE star IN (SELECT code FROM histogram_of_cases)
UNION ALL
SELECT dash, value FROM concept_values WHERE NOT numeric
UNION ALL
SELECT dash, unnest(range(min(value), max(value) + 1))::INTEGER
FROM concept_values WHERE numeric GROUP BY dash;

-- A chain is a series of nested blocks, numbered from the widest to the narrowest. A numeric
-- attribute has two, its lower and its upper halves. A symbolic pair is a chain by itself.
-- `edge` is the value that a pair holds and the next in its chain does not.
CREATE TABLE chained AS
WITH bins AS (
    SELECT *, first_value + bins - 1 AS last_value
    FROM codes JOIN attributes USING (attribute)
    WHERE code >= first_value
),
unnumbered AS (
    SELECT attribute, '=' AS operator, code AS low, code AS high, code AS edge,
           2 * code AS chain, 2 * coalesce(place, code) AS place
    FROM bins LEFT JOIN places USING (code) WHERE NOT numeric
    UNION ALL
    SELECT attribute, '<=', first_value, code, code, 2 * first_value, 2 * code
    FROM bins WHERE numeric AND code < last_value
    UNION ALL
    SELECT attribute, '>=', code, last_value, code, 2 * first_value + 1, 2 * code - 1
    FROM bins WHERE numeric AND code > first_value
)
SELECT row_number() OVER (ORDER BY chain, high - low DESC)::INTEGER AS pair, * FROM unnumbered;

-- The tip of a code in a chain is the narrowest pair that holds it. All wider ones hold it too.
CREATE TABLE tips AS
SELECT code, chain, max(pair) AS pair, any_value(value) <> code AS is_mark
FROM may_hold JOIN chained ON edge = value
GROUP BY code, chain;

-- `place` is pair order. `rank` is LEM2's tie-break: the smaller block, then pair order.
CREATE TABLE pairs AS
WITH at_tip AS (
    SELECT pair, sum(n) AS n FROM histogram_of_cases JOIN tips USING (code) GROUP BY pair
),
marks_at_tip AS (
    SELECT chain, list({'code': code, 'tip': pair} ORDER BY code) AS marks
    FROM tips WHERE is_mark GROUP BY chain
),
sized AS (
    SELECT pair, chain, attribute, operator, low, high, place,
           coalesce([mark.code FOR mark IN marks IF mark.tip >= pair], []) AS marks,
           sum(n) OVER (PARTITION BY chain ORDER BY pair DESC)::BIGINT AS size,
           min(pair) OVER (PARTITION BY chain) AS widest,
           max(pair) OVER (PARTITION BY chain) AS narrowest
    FROM chained JOIN at_tip USING (pair) LEFT JOIN marks_at_tip USING (chain)
)
SELECT *, row_number() OVER (ORDER BY size, place)::INTEGER AS rank FROM sized ORDER BY pair;

DROP TABLE chained;

-- Whether a code of the pair's attribute lies in the pair's block.
CREATE MACRO in_block(code, low, high, marks) AS
    code BETWEEN low AND high OR list_contains(marks, code);
