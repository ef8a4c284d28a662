CREATE TABLE kweave_schema (version INTEGER NOT NULL);

CREATE TABLE packages (
  type TEXT NOT NULL,
  id TEXT NOT NULL,
  template TEXT,
  site TEXT,
  prepared BOOLEAN,
  approved BOOLEAN,
  fleet TEXT NOT NULL,
  PRIMARY KEY (type, id, fleet)
);
CREATE INDEX packages_by_template ON packages (template, type);
CREATE INDEX packages_by_site ON packages (site, type);

CREATE TABLE metadata (
  type TEXT NOT NULL,
  id TEXT NOT NULL,
  key TEXT NOT NULL,
  value TEXT NOT NULL,
  origin TEXT NOT NULL DEFAULT 'overlay',
  fleet TEXT NOT NULL DEFAULT '',
  CONSTRAINT type_is_template_site_topology_or_deployment
    CHECK (type IN ('template', 'site', 'topology', 'deployment')),
  CONSTRAINT id_is_names_joined_by_slashes
    CHECK (replace('/' || replace(id, ':', '/') || '/', '/./', '//') NOT LIKE '%//%')
);

-- Of the files that each fleet's rows were last made from.
CREATE TABLE kweave_fleets (fleet TEXT PRIMARY KEY, fingerprint TEXT NOT NULL);

-- The out-of-band values on which a checkout's file and the table last agreed.
CREATE TABLE kweave_synced (
  checkout TEXT NOT NULL,
  fleet TEXT NOT NULL,
  type TEXT NOT NULL,
  id TEXT NOT NULL,
  key TEXT NOT NULL,
  value TEXT NOT NULL,
  PRIMARY KEY (checkout, fleet, type, id, key)
);

-- A row that no fleet has adopted yet is the newest. Then comes the overlay, then the package.
CREATE VIEW own_metadata AS
SELECT p.type, p.id, m.key, m.value, m.origin, p.fleet
FROM packages p
JOIN metadata m ON m.type = p.type AND m.id = p.id AND (m.fleet = p.fleet OR m.fleet = '')
WHERE NOT EXISTS (
  SELECT 1 FROM metadata o
  WHERE o.type = m.type AND o.id = m.id AND o.key = m.key AND o.origin = 'overlay'
    AND ((o.fleet = '' AND m.fleet <> '') OR (o.fleet = m.fleet AND m.origin = 'package'))
);

CREATE VIEW effective_metadata AS
SELECT type, id, key, value, origin, fleet FROM own_metadata
UNION ALL
SELECT d.type, d.id, t.key, t.value, CAST('template' AS TEXT), d.fleet
FROM own_metadata t
JOIN packages d ON d.template = t.id AND d.fleet = t.fleet
WHERE t.type = 'template' AND d.type = 'deployment' AND NOT EXISTS (
  SELECT 1 FROM metadata o
  WHERE o.type = d.type AND o.id = d.id AND o.key = t.key AND (o.fleet = d.fleet OR o.fleet = '')
);
