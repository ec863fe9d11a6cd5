-- A fragment: every block as a bitmap, by $order, over the rows that a table of (id, bit) numbers.
WITH by_code AS (
    SELECT code, bitstring_agg(bit, 0, $rows - 1) AS bitmap
    FROM (SELECT unnest(codes) AS code, bit FROM $bits JOIN cases USING (id))
    GROUP BY code
),
by_pair AS (
    SELECT pair, bit_or(bitmap) AS bitmap
    FROM pairs JOIN (FROM by_code JOIN codes USING (code)) USING (attribute)
    WHERE in_block(code, low, high, marks)
    GROUP BY pair
)
SELECT list(coalesce(bitmap, bitstring('0', $rows)) ORDER BY $order)
FROM pairs LEFT JOIN by_pair USING (pair)
