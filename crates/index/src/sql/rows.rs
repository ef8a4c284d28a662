//! Reads and writes one fleet's rows.

use anyhow::{Result, bail};

use super::{BATCH, Transaction, placeholders};
use crate::connection::{Dialect, Parameter, Row};
use crate::model::{
    Difference, Key, Origin, PackageName, PackageState, PackageType, Packages, Pending, Values,
};

/// After so many new rows, the planner needs new statistics.
const WORTH_ANALYZING: usize = 1000;

pub struct FleetRows<'t, 'c> {
    transaction: &'t mut Transaction<'c>,
    fleet: &'t str,
    inserted: usize,
}

/// The part of a type's metadata that is wanted.
pub enum Scope<'a> {
    Keys(Vec<&'a str>),
    Ids(Vec<&'a str>),
}

impl<'c> Transaction<'c> {
    /// The empty name gives the rows that no fleet has adopted.
    pub fn fleet<'t>(&'t mut self, fleet: &'t str) -> FleetRows<'t, 'c> {
        FleetRows { transaction: self, fleet, inserted: 0 }
    }
}

impl FleetRows<'_, '_> {
    pub fn packages(&mut self, package_type: PackageType) -> Result<Packages> {
        let sql = "
            SELECT id, template, site, scheduled_template,
              CASE WHEN prepared THEN 'true' WHEN NOT prepared THEN 'false' END,
              CASE WHEN approved THEN 'true' WHEN NOT approved THEN 'false' END
            FROM packages WHERE fleet = $1 AND type = $2";
        let package = |row: Row| {
            let [id, template, site, scheduled_template, prepared, approved] = row.try_into().ok()?;
            let [prepared, approved] = [prepared, approved].map(|flag| flag.map(|flag| flag == "true"));
            let state = PackageState { template, site, prepared, approved, scheduled_template };
            Some((PackageName { package_type, id: id? }, state))
        };
        Ok(self.select(sql, &[package_type.name()])?.into_iter().filter_map(package).collect())
    }

    pub fn write_packages(&mut self, new: &Packages) -> Result<()> {
        let mut old = Packages::new();
        for package_type in PackageType::ALL {
            old.append(&mut self.packages(package_type)?);
        }
        let (Difference { stale, fresh }, fleet) = (Difference::between(&old, new), Some(self.fleet));
        self.inserted += fresh.len();
        self.transaction.for_batches(
            ["type", "id", "fleet"],
            "DELETE FROM packages WHERE (type, id, fleet) IN (SELECT * FROM batch)",
            stale.iter().map(|name| [Some(name.package_type.name()), Some(&name.id), fleet]),
        )?;
        let flag = |flag: Option<bool>| flag.map(|flag| if flag { "true" } else { "false" });
        self.transaction.for_batches(
            ["type", "id", "template", "site", "prepared", "approved", "fleet", "scheduled_template"],
            "INSERT INTO packages (type, id, template, site, prepared, approved, fleet, scheduled_template)
             SELECT type, id, template, site, prepared = 'true', approved = 'true', fleet, scheduled_template
             FROM batch",
            fresh.iter().map(|(name, state)| {
                let (template, site) = (state.template.as_deref(), state.site.as_deref());
                let (prepared, approved) = (flag(state.prepared), flag(state.approved));
                let (package_type, scheduled) =
                    (name.package_type.name(), state.scheduled_template.as_deref());
                [Some(package_type), Some(&name.id), template, site, prepared, approved, fleet, scheduled]
            }),
        )
    }

    pub fn metadata(&mut self, origin: Origin) -> Result<Values> {
        let sql = "SELECT type, id, key, value FROM metadata WHERE fleet = $1 AND origin = $2";
        self.select(sql, &[origin.name()]).map(values)
    }

    pub fn write_metadata(&mut self, origin: Origin, old: &Values, new: &Values) -> Result<()> {
        self.write_values("metadata", ("origin", origin.name()), Difference::between(old, new))
    }

    /// The out-of-band values on which this checkout and the table last agreed.
    pub fn synced(&mut self, checkout: &str) -> Result<Values> {
        let sql = "SELECT type, id, key, value FROM kweave_synced WHERE fleet = $1 AND checkout = $2";
        self.select(sql, &[checkout]).map(values)
    }

    pub fn write_synced(&mut self, checkout: &str, old: &Values, new: &Values) -> Result<()> {
        self.write_values("kweave_synced", ("checkout", checkout), Difference::between(old, new))
    }

    /// The Git commit at which they did.
    pub fn synced_at(&mut self, checkout: &str) -> Result<Option<String>> {
        let sql = "SELECT git_commit FROM kweave_checkouts WHERE fleet = $1 AND checkout = $2";
        Ok(self.select(sql, &[checkout])?.into_iter().flatten().flatten().next())
    }

    pub fn write_synced_at(&mut self, checkout: &str, commit: &str) -> Result<()> {
        let sql = "INSERT INTO kweave_checkouts (fleet, checkout, git_commit) VALUES ($1, $2, $3)
                   ON CONFLICT (checkout, fleet) DO UPDATE SET git_commit = excluded.git_commit";
        self.select(sql, &[checkout, commit]).map(drop)
    }

    /// Of every checkout.
    pub fn forget_synced(&mut self) -> Result<()> {
        self.select("DELETE FROM kweave_synced WHERE fleet = $1", &[]).map(drop)
    }

    /// At least the effective metadata that `scope` asks for.
    pub fn effective(&mut self, package_type: PackageType, scope: Scope) -> Result<Values> {
        let (column, wanted) = match scope {
            Scope::Keys(keys) => ("key", keys),
            Scope::Ids(ids) => ("id", ids),
        };
        let sql = "SELECT type, id, key, value FROM effective_metadata WHERE fleet = $1 AND type = $2";
        match wanted.len() {
            0 => Ok(Values::new()),
            count if count > 8 * BATCH => self.select(sql, &[package_type.name()]).map(values),
            count => {
                let sql = format!("{sql} AND {column} IN ({})", placeholders(3, count));
                self.select(&sql, &[&[package_type.name()], &wanted[..]].concat()).map(values)
            }
        }
    }

    /// The keys that some package of this type has.
    pub fn keys(&mut self, package_type: PackageType) -> Result<Vec<String>> {
        let sql = "SELECT DISTINCT key FROM effective_metadata WHERE fleet = $1 AND type = $2";
        Ok(self.select(sql, &[package_type.name()])?.into_iter().flatten().flatten().collect())
    }

    /// In a database that holds one fleet, rows under another name are from before it was renamed.
    pub fn take_over_other_names(&mut self) -> Result<()> {
        for table in ["metadata", "packages", "kweave_synced", "kweave_checkouts", "kweave_fleets"] {
            let others = "SELECT fleet FROM kweave_fleets WHERE fleet <> $1";
            self.select(&format!("UPDATE {table} SET fleet = $1 WHERE fleet IN ({others})"), &[])?;
        }
        Ok(())
    }

    /// Records which files the rows now stand for, but for the `pending` changes.
    pub fn finish(mut self, fingerprint: &str, pending: &[Pending]) -> Result<()> {
        let sql = "INSERT INTO kweave_fleets (fleet, fingerprint, pending) VALUES ($1, $2, $3)
                   ON CONFLICT (fleet) DO UPDATE SET fingerprint = excluded.fingerprint, pending = excluded.pending";
        self.select(sql, &[fingerprint, &serde_json::to_string(pending)?])?;
        if self.inserted >= WORTH_ANALYZING {
            self.transaction.connection.script("ANALYZE packages; ANALYZE metadata")?;
        }
        Ok(())
    }

    /// `owner` is the column, and its value, that tells these rows from the fleet's others.
    fn write_values(
        &mut self,
        table: &str,
        (column, owner): (&str, &str),
        Difference { stale, fresh }: Difference<Key, String>,
    ) -> Result<()> {
        if self.transaction.connection.dialect() == Dialect::Postgres
            && let Some((key, _)) =
                fresh.iter().find(|(key, value)| key.name.contains('\0') || value.contains('\0'))
        {
            bail!(
                "{}: {:?} holds a NUL character, which PostgreSQL cannot store; take it out",
                key.package,
                key.name
            );
        }
        let fleet = self.fleet;
        self.inserted += fresh.len();
        self.transaction.for_batches(
            ["type", "id", "key", column, "fleet"],
            &format!("DELETE FROM {table} WHERE (type, id, key, {column}, fleet) IN (SELECT * FROM batch)"),
            stale.iter().map(|Key { package, name }| {
                [package.package_type.name(), &package.id, name, owner, fleet].map(Some)
            }),
        )?;
        self.transaction.for_batches(
            ["type", "id", "key", "value", column, "fleet"],
            &format!("INSERT INTO {table} (type, id, key, value, {column}, fleet) SELECT * FROM batch"),
            fresh.iter().map(|(Key { package, name }, value)| {
                [package.package_type.name(), &package.id, name, value, owner, fleet].map(Some)
            }),
        )
    }

    /// `$1` is the fleet's name, and `rest` follow it.
    fn select(&mut self, sql: &str, rest: &[&str]) -> Result<Vec<Row>> {
        let parameters: Vec<Parameter> = [self.fleet].iter().chain(rest).copied().map(Some).collect();
        self.transaction.connection.rows(sql, &parameters)
    }
}

fn values(rows: Vec<Row>) -> Values {
    let entry = |row: Row| {
        let [package_type, id, name, value] = row.try_into().ok()?;
        let package = PackageName { package_type: PackageType::parse(&package_type?).ok()?, id: id? };
        Some((Key { package, name: name? }, value?))
    };
    rows.into_iter().filter_map(entry).collect()
}
