CREATE INDEX metadata_by_package ON metadata (type, id, key, origin, fleet);
CREATE INDEX metadata_by_value ON metadata (key, value, type);

-- kweave turns triggers off for itself, so these see only what people write. Such a row becomes
-- the key's one out-of-band row. Where a gathered row is gone, the fleet is gathered again.
CREATE TRIGGER metadata_inserted AFTER INSERT ON metadata BEGIN
  UPDATE metadata SET origin = 'overlay' WHERE rowid = NEW.rowid;
END;

CREATE TRIGGER metadata_updated AFTER UPDATE ON metadata BEGIN
  SELECT RAISE(ABORT, 'several fleets have this package; name one in the column fleet')
  WHERE NEW.fleet = ''
    AND (SELECT count(*) FROM packages WHERE type = NEW.type AND id = replace(NEW.id, ':', '/')) > 1;
  DELETE FROM metadata
  WHERE type = NEW.type AND id = replace(NEW.id, ':', '/') AND key = NEW.key AND origin = 'overlay'
    AND fleet = NEW.fleet AND rowid <> NEW.rowid;
  UPDATE metadata SET origin = 'overlay', id = replace(id, ':', '/')
  WHERE rowid = NEW.rowid AND (origin <> 'overlay' OR id LIKE '%:%');
  UPDATE kweave_fleets SET fingerprint = '' WHERE fleet = OLD.fleet AND OLD.origin = 'package';
END;

CREATE TRIGGER metadata_deleted AFTER DELETE ON metadata WHEN OLD.origin = 'package' BEGIN
  UPDATE kweave_fleets SET fingerprint = '' WHERE fleet = OLD.fleet;
END;

CREATE TRIGGER packages_inserted BEFORE INSERT ON packages BEGIN
  SELECT RAISE(ABORT, 'packages mirrors the files; change those, and run kweave index');
END;

CREATE TRIGGER packages_updated BEFORE UPDATE ON packages BEGIN
  SELECT RAISE(ABORT, 'packages mirrors the files; change those, and run kweave index');
END;

CREATE TRIGGER packages_deleted AFTER DELETE ON packages BEGIN
  UPDATE kweave_fleets SET fingerprint = '' WHERE fleet = OLD.fleet;
END;
