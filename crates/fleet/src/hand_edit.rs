//! The record that a trial has confirmed a hand edit: a digest of the inputs and data together, then
//! one of the data alone. An older record has only the first.

use nephio::annotations::EDITED;
use sdk::Result;
use yaml::{Digest, Digester};

use super::{Package, stamp};

pub fn confirm(package: &mut Package, inputs: Digest) -> Result<()> {
    let record = format!("{} {}", of_trial(package, inputs), stamp::of(package.data_digest()));
    package.record(&[(EDITED, Some(&record))])
}

/// Whether the trial was of these inputs, and of the data that it has now.
pub fn is_confirmed(package: &Package, inputs: Digest) -> Result<bool> {
    Ok(package.recorded(EDITED)?.is_some_and(|record| record.starts_with(&of_trial(package, inputs))))
}

/// The same, whatever the inputs were. A merge can bring the record to other data.
pub fn is_confirmed_for_data(package: &Package) -> Result<bool> {
    Ok(package.recorded(EDITED)?.is_some_and(|record| {
        record.split_once(' ').is_none_or(|(_, data)| data == stamp::of(package.data_digest()))
    }))
}

fn of_trial(package: &Package, inputs: Digest) -> String {
    stamp::of(Digester::default().digest(inputs).digest(package.data_digest()).finish())
}
