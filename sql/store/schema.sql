-- The store, format versions 1 and 2. Each engine gets these tables with its own spelling of the types.
-- There are no constraints, so that plain SQL can edit a rule in any order; `recount` validates.

CREATE TABLE models (
    model TEXT,
    format_version INTEGER,
    algorithm TEXT,
    target TEXT,
    rule_count INTEGER,
    source TEXT,
    row_count BIGINT,
    options TEXT,           -- JSON
    sqlrules_version TEXT,
    saved_at TEXT,          -- ISO 8601, in UTC
    edited BOOLEAN,
    definition TEXT,        -- JSON: the classes, the attributes and all else but the rules
    checksum TEXT           -- tells whether the rules were changed since they were counted
);

CREATE TABLE rules (
    model TEXT,
    rule_id INTEGER,
    class TEXT,
    text TEXT,              -- derived, never read back
    specificity INTEGER,
    strength BIGINT,
    domain_size BIGINT,
    "precision" DOUBLE,
    weight BIGINT,
    predicate TEXT          -- derived, never read back
);

-- One row a comparison. Rows that share a position are one condition.
CREATE TABLE conditions (
    model TEXT,
    rule_id INTEGER,
    position INTEGER,
    attribute TEXT,
    operator TEXT,
    value TEXT
);
