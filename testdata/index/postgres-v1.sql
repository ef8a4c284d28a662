-- pg_dump of what kweave 0.1.0 stored for stored-v1. PATH-DIGEST stands for the digest of the checkout's path.
SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE FUNCTION public.kweave_is_by_hand() RETURNS boolean
    LANGUAGE sql
    AS $$
  SELECT pg_trigger_depth() = 0 AND current_setting('kweave.indexing', true) IS DISTINCT FROM 'on'
$$;
CREATE FUNCTION public.kweave_metadata_written() RETURNS trigger
    LANGUAGE plpgsql
    SET search_path TO '$user', 'public'
    AS $$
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
CREATE FUNCTION public.kweave_table_changed() RETURNS trigger
    LANGUAGE plpgsql
    SET search_path TO '$user', 'public'
    AS $$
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
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE public.metadata (
    type text NOT NULL,
    id text NOT NULL,
    key text NOT NULL,
    value text NOT NULL,
    origin text DEFAULT 'overlay'::text NOT NULL,
    fleet text DEFAULT ''::text NOT NULL,
    CONSTRAINT id_is_names_joined_by_slashes CHECK ((replace((('/'::text || replace(id, ':'::text, '/'::text)) || '/'::text), '/./'::text, '//'::text) !~~ '%//%'::text)),
    CONSTRAINT type_is_template_site_topology_or_deployment CHECK ((type = ANY (ARRAY['template'::text, 'site'::text, 'topology'::text, 'deployment'::text])))
);
CREATE TABLE public.packages (
    type text NOT NULL,
    id text NOT NULL,
    template text,
    site text,
    prepared boolean,
    approved boolean,
    fleet text NOT NULL
);
CREATE VIEW public.own_metadata AS
 SELECT p.type,
    p.id,
    m.key,
    m.value,
    m.origin,
    p.fleet
   FROM (public.packages p
     JOIN public.metadata m ON (((m.type = p.type) AND (m.id = p.id) AND ((m.fleet = p.fleet) OR (m.fleet = ''::text)))))
  WHERE (NOT (EXISTS ( SELECT 1
           FROM public.metadata o
          WHERE ((o.type = m.type) AND (o.id = m.id) AND (o.key = m.key) AND (o.origin = 'overlay'::text) AND (((o.fleet = ''::text) AND (m.fleet <> ''::text)) OR ((o.fleet = m.fleet) AND (m.origin = 'package'::text)))))));
CREATE VIEW public.effective_metadata AS
 SELECT own_metadata.type,
    own_metadata.id,
    own_metadata.key,
    own_metadata.value,
    own_metadata.origin,
    own_metadata.fleet
   FROM public.own_metadata
UNION ALL
 SELECT d.type,
    d.id,
    t.key,
    t.value,
    'template'::text AS origin,
    d.fleet
   FROM (public.own_metadata t
     JOIN public.packages d ON (((d.template = t.id) AND (d.fleet = t.fleet))))
  WHERE ((t.type = 'template'::text) AND (d.type = 'deployment'::text) AND (NOT (EXISTS ( SELECT 1
           FROM public.metadata o
          WHERE ((o.type = d.type) AND (o.id = d.id) AND (o.key = t.key) AND ((o.fleet = d.fleet) OR (o.fleet = ''::text)))))));
CREATE TABLE public.kweave_fleets (
    fleet text NOT NULL,
    fingerprint text NOT NULL
);
CREATE TABLE public.kweave_schema (
    version integer NOT NULL
);
CREATE TABLE public.kweave_synced (
    checkout text NOT NULL,
    fleet text NOT NULL,
    type text NOT NULL,
    id text NOT NULL,
    key text NOT NULL,
    value text NOT NULL
);
INSERT INTO public.kweave_fleets VALUES ('edge', 'f77fdd2cede631e47cc928dedf504f7c-PATH-DIGEST 6ffcbe4cd8af5102af1cddbd468cc457');
INSERT INTO public.kweave_schema VALUES (1);
INSERT INTO public.kweave_synced VALUES ('f77fdd2cede631e47cc928dedf504f7c-PATH-DIGEST', 'edge', 'site', 'lab', 'Site.owner', 'ann');
INSERT INTO public.kweave_synced VALUES ('f77fdd2cede631e47cc928dedf504f7c-PATH-DIGEST', 'edge', 'site', 'lab', 'Site.rack', '4');
INSERT INTO public.metadata VALUES ('site', 'lab', 'Site.region', 'lab', 'package', 'edge');
INSERT INTO public.metadata VALUES ('site', 'lab', 'Site.tier', 'test', 'package', 'edge');
INSERT INTO public.metadata VALUES ('site', 'usa/chicago', 'Site.region', 'chicago', 'package', 'edge');
INSERT INTO public.metadata VALUES ('site', 'usa/chicago', 'Site.tier', 'edge', 'package', 'edge');
INSERT INTO public.metadata VALUES ('site', 'lab', 'Site.owner', 'ann', 'overlay', 'edge');
INSERT INTO public.metadata VALUES ('site', 'lab', 'Site.rack', '5', 'overlay', 'edge');
INSERT INTO public.metadata VALUES ('site', 'usa/chicago', 'Site.tier', 'core', 'overlay', '');
INSERT INTO public.packages VALUES ('site', 'lab', NULL, NULL, NULL, NULL, 'edge');
INSERT INTO public.packages VALUES ('site', 'usa/chicago', NULL, NULL, NULL, NULL, 'edge');
ALTER TABLE ONLY public.kweave_fleets
    ADD CONSTRAINT kweave_fleets_pkey PRIMARY KEY (fleet);
ALTER TABLE ONLY public.kweave_synced
    ADD CONSTRAINT kweave_synced_pkey PRIMARY KEY (checkout, fleet, type, id, key);
ALTER TABLE ONLY public.metadata
    ADD CONSTRAINT metadata_by_package UNIQUE (type, id, key, origin, fleet) DEFERRABLE INITIALLY DEFERRED;
ALTER TABLE ONLY public.packages
    ADD CONSTRAINT packages_pkey PRIMARY KEY (type, id, fleet);
CREATE INDEX metadata_by_key ON public.metadata USING btree (key, type);
CREATE INDEX packages_by_site ON public.packages USING btree (site, type);
CREATE INDEX packages_by_template ON public.packages USING btree (template, type);
CREATE TRIGGER metadata_emptied AFTER TRUNCATE ON public.metadata FOR EACH STATEMENT EXECUTE FUNCTION public.kweave_table_changed();
CREATE TRIGGER metadata_written AFTER INSERT OR DELETE OR UPDATE ON public.metadata FOR EACH ROW WHEN (public.kweave_is_by_hand()) EXECUTE FUNCTION public.kweave_metadata_written();
CREATE TRIGGER packages_written AFTER INSERT OR DELETE OR UPDATE OR TRUNCATE ON public.packages FOR EACH STATEMENT WHEN (public.kweave_is_by_hand()) EXECUTE FUNCTION public.kweave_table_changed();
