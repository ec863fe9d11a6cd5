-- The sum of -ln(probability of the right class) over one model's `scored` rows. A probability
-- counts as at least 1e-15, which is also what a class that the model never saw gets.
SELECT -fsum(n * ln(greatest(actual_chance, 1e-15)) ORDER BY actual_chance, n)
FROM scored
WHERE label IS NOT NULL
