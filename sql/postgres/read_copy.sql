-- For DuckDB: the CSV file that PostgreSQL's COPY wrote, with nothing left to be guessed.
SELECT * FROM read_csv(
    ?, columns = ?, max_line_size = ?, auto_detect = false, header = false, delim = ',',
    quote = '"', escape = '"', new_line = '\n', nullstr = '\N', allow_quoted_nulls = false,
    hive_partitioning = false, parallel = false
)
