CREATE TABLE contacts (email TEXT PRIMARY KEY, name TEXT NOT NULL);
INSERT INTO contacts VALUES ('accounts@example.com', 'Accounts');
