//! The resources that a function works on.
//!
//! A plain stream stays text for as long as the function asks for one resource at a time. Each
//! document is then parsed, edited and dropped in turn, which takes a fraction of the time and memory.

use std::io::{self, Write};

use yaml::{Document, Format, LazyStream, Piece, Stream, Words};

use super::Spared;
use crate::krm::{Manifests, Report, Resource, Result};

pub struct Resources {
    /// Until [`Resources::all`] is called, a stream's resources are here and not in `parsed`.
    text: Option<LazyStream>,
    parsed: Vec<Resource>,
    /// What `parsed` goes back into, if it came from a stream.
    manifests: Option<Manifests>,
    /// What is wrong with the stream itself; `None` until all of it has been read.
    faults: Option<Report>,
    spared: Option<Spared>,
}

fn is_editable(resource: &Resource) -> bool {
    !resource.is_local() && !resource.identity().is_kptfile()
}

impl Resources {
    pub(super) fn parsed(parsed: Vec<Resource>, spared: Option<Spared>) -> Self {
        Self { text: None, parsed, manifests: None, faults: None, spared }
    }

    pub(super) fn in_text(text: LazyStream) -> Self {
        Self { text: Some(text), ..Self::parsed(Vec::new(), None) }
    }

    pub(super) fn in_stream(stream: Stream) -> Self {
        let mut faults = Report::default();
        let (manifests, parsed) = Manifests::take_apart(stream, None, &mut faults);
        Self { manifests: Some(manifests), faults: Some(faults), ..Self::parsed(parsed, None) }
    }

    /// All of them at once, local ones included, to add, remove, move or edit at will.
    pub fn all(&mut self) -> &mut Vec<Resource> {
        match self.text.take().map(|mut text| text.parse()) {
            Some(Ok(stream)) => *self = Self::in_stream(stream),
            Some(Err(errors)) => self.faults = Some(errors.into_iter().collect()),
            None => {}
        }
        &mut self.parsed
    }

    /// What `visit` finds in each resource, local ones included. It need not see those in which no
    /// key or value is one of `words`.
    pub fn search<T: Send>(
        &mut self,
        words: &Words,
        report: &mut Report,
        visit: impl Fn(&Resource, &mut Report) -> Result<Option<T>> + Sync + Send,
    ) -> Vec<T> {
        match &mut self.text {
            Some(text) => read_pieces(text, |text| words.may_be_in(text), report, |_, _| {}, visit),
            None => report.map(&self.parsed, visit).into_iter().flatten().flatten().collect(),
        }
    }

    /// Like [`Resources::read`]. `other` sees each document of a stream that is not a resource.
    pub fn read_with_others<T: Send>(
        &mut self,
        report: &mut Report,
        other: impl Fn(&Document, &mut Report) + Sync,
        visit: impl Fn(&Resource, &mut Report) -> Result<Option<T>> + Sync + Send,
    ) -> Vec<T> {
        if let Some(text) = &mut self.text {
            return read_pieces(
                text,
                |_| true,
                report,
                other,
                |resource, report| {
                    if is_editable(resource) { visit(resource, report) } else { Ok(None) }
                },
            );
        }
        self.manifests
            .iter()
            .flat_map(Manifests::other_documents)
            .for_each(|document| other(document, report));
        let found = report.map(self.editable(), |resource, report| visit(resource, report));
        found.into_iter().flatten().flatten().collect()
    }

    /// What `visit` finds in each resource that [`Resources::edit`] would offer.
    pub fn read<T: Send>(
        &mut self,
        report: &mut Report,
        visit: impl Fn(&Resource, &mut Report) -> Result<Option<T>> + Sync + Send,
    ) -> Vec<T> {
        self.read_with_others(report, |_, _| {}, visit)
    }

    /// Puts what `edit` gives in each resource's place, on all cores. It passes over Kptfiles, local
    /// resources and those that the caller spares.
    pub fn edit(
        &mut self,
        report: &mut Report,
        edit: impl Fn(&Resource, &mut Report) -> Result<Option<Resource>> + Sync + Send,
    ) {
        let in_place = |resource: &mut Resource, report: &mut Report| {
            if let Some(edited) = edit(resource, report)? {
                *resource = edited;
                report.findings.extend(resource.take_refusal());
            }
            Ok(())
        };
        let Some(text) = &mut self.text else {
            report.map(self.editable(), in_place);
            return;
        };
        let outcomes = text.map(|piece| {
            let (mut own, mut faults) = (report.branch(), Report::default());
            let outcome = edit_piece(piece, &mut faults, |resource| {
                let outcome = in_place(resource, &mut own);
                own.check(outcome);
            });
            faults.check(outcome);
            (!own.findings.is_empty() || faults.has_errors()).then(|| Box::new((own, faults)))
        });
        let all_faults = self.faults.insert(Report::default());
        for (own, faults) in outcomes.into_iter().flatten().map(|reports| *reports) {
            report.append(own);
            all_faults.append(faults);
        }
    }

    /// All but those that the caller spares, local ones included, to edit in any order.
    pub fn unspared(&mut self) -> Vec<&mut Resource> {
        self.all();
        let spared = self.spared.map(|spared| spared(&self.parsed)).unwrap_or_default();
        let all = self.parsed.iter_mut().zip(spared.into_iter().chain(std::iter::repeat(false)));
        all.filter(|(_, is_spared)| !is_spared).map(|(resource, _)| resource).collect()
    }

    fn editable(&mut self) -> impl Iterator<Item = &mut Resource> {
        self.unspared().into_iter().filter(|resource| is_editable(resource))
    }

    pub(super) fn report_refusals(&mut self, report: &mut Report) {
        report.findings.extend(self.parsed.iter_mut().filter_map(Resource::take_refusal));
    }

    /// The stream's own errors, whether or not the function has come across them.
    pub(super) fn take_faults(&mut self) -> Report {
        if self.faults.is_none() {
            self.edit(&mut Report::default(), |_, _| Ok(None));
        }
        self.faults.take().unwrap_or_default()
    }

    /// Gives `send` what writes the stream. Nothing can fail after that but the writing.
    pub(super) fn write_with(
        &mut self,
        send: impl FnOnce(&dyn Fn(&mut dyn Write) -> io::Result<()>) -> Result<()>,
    ) -> Result<()> {
        match (&self.text, &self.manifests) {
            (Some(text), _) => send(&|out| text.write(out)),
            (None, Some(manifests)) => {
                // The process ends now, and freeing each document would take as long as writing it.
                let assembled =
                    std::mem::ManuallyDrop::new(manifests.put_together(std::mem::take(&mut self.parsed))?);
                send(&|out| assembled.write(out))
            }
            (None, None) => Ok(()),
        }
    }
}

fn take_apart(documents: Vec<Document>, faults: &mut Report) -> (Manifests, Vec<Resource>) {
    Manifests::take_apart(Stream { documents, format: Format::YAML }, None, faults)
}

/// What cannot be parsed is passed over here, and reported by [`Resources::take_faults`].
fn read_pieces<T: Send>(
    text: &mut LazyStream,
    may_matter: impl Fn(&str) -> bool + Sync,
    report: &mut Report,
    other: impl Fn(&Document, &mut Report) + Sync,
    visit: impl Fn(&Resource, &mut Report) -> Result<Option<T>> + Sync,
) -> Vec<T> {
    let outcomes = text.map(|piece| {
        piece.original_text().is_none_or(&may_matter).then_some(())?;
        let (mut own, mut found) = (report.branch(), Vec::new());
        let (manifests, resources) = take_apart(piece.parse().ok()?, &mut Report::default());
        manifests.other_documents().into_iter().for_each(|document| other(document, &mut own));
        for resource in resources {
            let outcome = visit(&resource, &mut own);
            found.extend(own.check(outcome).flatten());
        }
        (!found.is_empty() || !own.findings.is_empty()).then(|| Box::new((own, found)))
    });
    let mut all = Vec::new();
    for (own, found) in outcomes.into_iter().flatten().map(|outcome| *outcome) {
        report.append(own);
        all.extend(found);
    }
    all
}

fn edit_piece(mut piece: Piece, faults: &mut Report, mut edit: impl FnMut(&mut Resource)) -> Result<()> {
    // Nearly every piece is one resource, and needs no taking apart.
    let Some(mut resource) = piece.document().and_then(Resource::alone) else {
        let (manifests, mut resources) = take_apart(piece.parse()?, faults);
        resources.iter_mut().filter(|resource| is_editable(resource)).for_each(edit);
        return put_back(piece, &manifests, resources);
    };
    let original = resource.document().clone();
    if is_editable(&resource) {
        edit(&mut resource);
    }
    if resource.is_edited_in_place() {
        piece.replace(resource.document().text());
    } else if !resource.is_untouched() {
        // Another document has taken its place, and goes between the original's markers.
        let (manifests, _) = take_apart(vec![original], faults);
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
