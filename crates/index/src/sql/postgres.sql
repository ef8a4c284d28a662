ALTER TABLE metadata ADD CONSTRAINT metadata_by_package
  UNIQUE (type, id, key, origin, fleet) DEFERRABLE INITIALLY DEFERRED;
-- Without the value, which may be longer than an index entry.
CREATE INDEX metadata_by_key ON metadata (key, type);

-- kweave sets kweave.indexing for itself, so these see only what people write. Such a row becomes
-- the key's one out-of-band row. Where a gathered row is gone, the fleet is gathered again.
CREATE FUNCTION kweave_is_by_hand() RETURNS boolean LANGUAGE sql AS $$
  SELECT pg_trigger_depth() = 0 AND current_setting('kweave.indexing', true) IS DISTINCT FROM 'on'
$$;

CREATE FUNCTION kweave_metadata_written() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
  path text := replace(NEW.id, ':', '/');
BEGIN
  IF OLD.origin = 'package' OR NEW.origin = 'package' THEN
    UPDATE kweave_fleets SET fingerprint = '' WHERE fleet IN (OLD.fleet, NEW.fleet) AND fingerprint <> '';
  END IF;
  IF TG_OP = 'DELETE' THEN
    RETURN NULL;
  END IF;
  IF NEW.fleet = '' AND (SELECT count(*) FROM packages WHERE type = NEW.type AND id = path) > 1 THEN
    RAISE 'several fleets have this package; name one in the column fleet';
  END IF;
  DELETE FROM metadata
  WHERE type = NEW.type AND id IN (NEW.id, path) AND key = NEW.key AND fleet = NEW.fleet
    AND origin IN ('overlay', NEW.origin);
  INSERT INTO metadata VALUES (NEW.type, path, NEW.key, NEW.value, 'overlay', NEW.fleet);
  RETURN NULL;
END $$;

CREATE TRIGGER metadata_written AFTER INSERT OR UPDATE OR DELETE ON metadata
  FOR EACH ROW WHEN (kweave_is_by_hand()) EXECUTE FUNCTION kweave_metadata_written();

-- An emptied table is a wiped database, and no deletion of out-of-band values.
CREATE FUNCTION kweave_table_changed() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
  IF TG_OP IN ('INSERT', 'UPDATE') THEN
    RAISE 'packages mirrors the files; change those, and run kweave index';
  END IF;
  UPDATE kweave_fleets SET fingerprint = '';
  IF TG_TABLE_NAME = 'metadata' THEN
    DELETE FROM kweave_synced;
  END IF;
  RETURN NULL;
END $$;

CREATE TRIGGER packages_written AFTER INSERT OR UPDATE OR DELETE OR TRUNCATE ON packages
  FOR EACH STATEMENT WHEN (kweave_is_by_hand()) EXECUTE FUNCTION kweave_table_changed();

CREATE TRIGGER metadata_emptied AFTER TRUNCATE ON metadata
  FOR EACH STATEMENT EXECUTE FUNCTION kweave_table_changed();
