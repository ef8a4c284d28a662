-- Last, so that every column of version 1 keeps its place.
ALTER TABLE packages ADD COLUMN scheduled_template TEXT;

-- As JSON, what the next sync would take from the overlay file of those same files.
ALTER TABLE kweave_fleets ADD COLUMN pending TEXT NOT NULL DEFAULT '[]';

-- The Git commit at which a checkout last synced.
CREATE TABLE kweave_checkouts (
  checkout TEXT NOT NULL,
  fleet TEXT NOT NULL,
  git_commit TEXT NOT NULL,
  PRIMARY KEY (checkout, fleet)
);

-- Every fleet is gathered again, which fills the new column.
UPDATE kweave_fleets SET fingerprint = '';
UPDATE kweave_schema SET version = 2;
