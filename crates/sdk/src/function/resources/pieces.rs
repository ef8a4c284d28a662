//! One pass over a plain stream that is still text. Each document is parsed, used and dropped in turn.

use yaml::{Document, Format, LazyStream, Piece, Stream};

use super::{Edit, Reading, is_editable};
use crate::krm::{Manifests, Report, Resource, Result};

fn take_apart(documents: Vec<Document>, faults: &mut Report) -> (Manifests, Vec<Resource>) {
    Manifests::take_apart(Stream { documents, format: Format::YAML }, None, faults)
}

/// What cannot be parsed is passed over here, and reported by [`edit`].
pub fn read<T: Send>(text: &mut LazyStream, reading: &Reading<T>, report: &mut Report) -> Vec<T> {
    let outcomes = text.filter_map(|piece| {
        reading.may_matter(&piece).then_some(())?;
        let (mut own, mut found) = (report.branch(), Vec::new());
        let (manifests, resources) = take_apart(piece.parse().ok()?, &mut Report::default());
        manifests.other_documents().into_iter().for_each(|document| (reading.other)(document, &mut own));
        found.extend(resources.iter().filter_map(|resource| reading.visit(resource, &mut own)));
        (!found.is_empty() || !own.findings.is_empty()).then_some((own, found))
    });
    let mut all = Vec::new();
    for (own, found) in outcomes {
        report.append(own);
        all.extend(found);
    }
    all
}

/// Gives what is wrong with the stream itself.
pub fn edit(text: &mut LazyStream, edit: Edit, report: &mut Report) -> Report {
    let outcomes = text.filter_map(|piece| {
        let (mut own, mut faults) = (report.branch(), Report::default());
        let outcome = edit_piece(piece, &mut faults, |resource| edit(resource, &mut own));
        faults.check(outcome);
        (!own.findings.is_empty() || faults.has_errors()).then_some((own, faults))
    });
    let mut all_faults = Report::default();
    for (own, faults) in outcomes {
        report.append(own);
        all_faults.append(faults);
    }
    all_faults
}

fn edit_piece(mut piece: Piece, faults: &mut Report, mut edit: impl FnMut(&mut Resource)) -> Result<()> {
    // Nearly every piece is one resource, and needs no taking apart.
    let Some(mut resource) = piece.document().and_then(Resource::alone) else {
        let (manifests, mut resources) = take_apart(piece.parse()?, faults);
        resources.iter_mut().filter(|resource| is_editable(resource)).for_each(edit);
        return put_back(piece, &manifests, resources);
    };
    if is_editable(&resource) {
        edit(&mut resource);
    }
    if resource.is_edited_in_place() {
        piece.replace(resource.document().text());
    } else if !resource.is_untouched() {
        // Another document has taken its place, and goes between the original's markers.
        let (manifests, _) = take_apart(piece.parse()?, faults);
        put_back(piece, &manifests, vec![resource])?;
    }
    Ok(())
}

fn put_back(mut piece: Piece, manifests: &Manifests, resources: Vec<Resource>) -> Result<()> {
    if !resources.iter().all(Resource::is_untouched) {
        piece.replace(&String::from_utf8_lossy(&manifests.put_together(resources)?.to_bytes()));
    }
    Ok(())
}
