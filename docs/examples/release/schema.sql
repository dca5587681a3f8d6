CREATE TABLE IF NOT EXISTS tickets (
    id INTEGER PRIMARY KEY,
    component TEXT NOT NULL,
    severity TEXT NOT NULL,
    title TEXT NOT NULL,
    fixed_in TEXT
);

INSERT OR IGNORE INTO tickets VALUES
    (101, 'export', 'major', 'CSV export drops the last row', '2.3.0'),
    (102, 'login', 'major', 'Sessions expire an hour early', 'next'),
    (103, 'export', 'blocker', 'Export hangs on empty projects', NULL),
    (104, 'search', 'minor', 'Accents are not ignored', NULL);
