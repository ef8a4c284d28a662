//! A reference as it is written: whole in one text, or split over several, as Helm values have it.
//!
//! Each part of a new reference goes where the old one had it. A tag is never deleted, and a digest
//! goes into its own key if there is one, and otherwise after the tag.

use super::location::{Action, Edit, Location};
use crate::image::{Image, Tag};
use crate::reference::{self, Reference, split_host, take_apart};

/// One text of a reference.
#[derive(Clone, Debug, Default)]
pub struct Slot {
    /// `None` where nothing can be written.
    pub at: Option<Location>,
    pub text: String,
    /// What surrounds it in its string, such as `--image=`.
    pub frame: (String, String),
    /// Whether the text is that of the chart's own values, so that it changes with those.
    pub is_inherited: bool,
}

impl Slot {
    pub fn edit(&self, text: &str) -> Option<Edit> {
        Some(Edit::set(self.at.clone()?, [&self.frame.0, text, &self.frame.1].concat()))
    }
}

/// The texts of a reference, or something about each. Its name is the first three, joined by slashes.
#[derive(Clone, Debug, Default)]
pub struct Split<T> {
    pub registry: T,
    pub repository: T,
    pub last_name: T,
    pub tag: T,
    pub digest: T,
}

impl<T> Split<T> {
    pub fn each(&self) -> [&T; 5] {
        [&self.registry, &self.repository, &self.last_name, &self.tag, &self.digest]
    }

    pub fn each_mut(&mut self) -> [&mut T; 5] {
        [&mut self.registry, &mut self.repository, &mut self.last_name, &mut self.tag, &mut self.digest]
    }
}

#[derive(Clone, Debug, Default)]
pub struct Parts {
    pub slots: Split<Option<Box<Slot>>>,
    /// The registry that a key elsewhere in the values gives to several images.
    pub shared_registry: Option<String>,
    /// Whether the chart's templates put no such registry before it, whatever the values say.
    pub ignores_shared_registry: bool,
    /// The chart's `appVersion`, if its templates take that for an empty tag.
    pub default_tag: Option<String>,
    /// Whether the registry's key takes a host and no more. Otherwise it takes as much as leaves the
    /// repository as it is, so that other values which replace the registry still work.
    pub splits_at_host: bool,
    /// The registry of a name without a host, where that is not Docker Hub.
    pub implied_registry: Option<&'static str>,
    /// Whether the chart also uses the tag for something that cannot take a digest, such as a label.
    pub needs_bare_tag: bool,
    /// The digests of the image's variants, such as `digestChroot`.
    pub other_digests: Vec<Slot>,
    /// `useDigest`, without which the chart leaves the digest out.
    pub digest_switch: Option<Box<Slot>>,
}

fn text(slot: &Option<Box<Slot>>) -> &str {
    slot.as_ref().map_or("", |slot| &slot.text)
}

impl Parts {
    pub fn whole(slot: Slot) -> Self {
        Self { slots: Split { repository: Some(Box::new(slot)), ..Split::default() }, ..Self::default() }
    }

    pub fn repository(&self) -> &str {
        text(&self.slots.repository)
    }

    /// The text that ends the name, and may go on with a tag and a digest.
    fn name_end(&self) -> &str {
        if self.slots.last_name.is_some() { text(&self.slots.last_name) } else { self.repository() }
    }

    fn has_inline_version(&self) -> bool {
        let (_, tag, digest) = take_apart(self.name_end());
        tag.is_some() || (digest.is_some() && text(&self.slots.tag).is_empty())
    }

    fn registry(&self) -> &str {
        self.shared_registry.as_deref().or(self.implied_registry).unwrap_or(text(&self.slots.registry))
    }

    /// Whether a digest that a lower layer of values gets would reach it.
    pub fn inherits_digest(&self) -> bool {
        self.slots.digest.as_ref().or(self.slots.tag.as_ref()).is_some_and(|slot| slot.is_inherited)
    }

    pub fn ignore_shared_registry(&mut self) {
        (self.shared_registry, self.ignores_shared_registry) = (None, true);
    }

    /// Whether it is split, and no part of it says where it is pulled from.
    pub fn lacks_registry(&self) -> bool {
        self.slots.tag.is_some() && self.slots.registry.is_none() && split_host(&self.name()).0.is_none()
    }

    /// All of it as one text, valid or not.
    pub fn name(&self) -> String {
        let parts = [self.registry(), self.repository(), text(&self.slots.last_name)];
        let parts: Vec<_> =
            parts.iter().map(|part| part.trim_matches('/')).filter(|part| !part.is_empty()).collect();
        parts.join("/")
    }

    pub fn image(&self) -> Option<Image> {
        let mut image = Image::parse(&self.name())?;
        if self.slots.tag.is_some() && !self.has_inline_version() {
            let written = text(&self.slots.tag);
            let (tag, digest) = written.split_once('@').unwrap_or((written, ""));
            image.tag = Tag::of(self.default_tag.as_deref().filter(|_| tag.is_empty()).unwrap_or(tag));
            image.digest = reference::is_digest(digest).then(|| digest.into()).or(image.digest);
        }
        let written = text(&self.slots.digest);
        if !written.is_empty() && text(&self.digest_switch) != "false" {
            let digest = if written.contains(':') { written.into() } else { format!("sha256:{written}") };
            image.digest = Some(digest).filter(|digest| reference::is_digest(digest)).or(image.digest);
        }
        Some(image)
    }

    /// The texts that spell `new`, or why there are none. `shared` is the shared registry from now on.
    pub fn spell(&self, new: &Image, shared: Option<&str>) -> Result<Split<String>, &'static str> {
        let old = self.image().ok_or("it is not an image reference")?;
        let mut texts = Split::<String>::default();
        for (new, slot) in texts.each_mut().into_iter().zip(self.slots.each()) {
            *new = text(slot).into();
        }
        let (old_end, inline_tag, inline_digest) = take_apart(self.name_end());
        let mut end = old_end.to_owned();
        if new.name != old.name || shared != self.shared_registry.as_deref() {
            end = self.spell_name(&new.name, shared, &mut texts)?;
        }
        let (mut tag, mut digest) = (inline_tag, inline_digest);
        if (&new.tag, &new.digest) != (&old.tag, &old.digest) {
            digest = new.digest.as_deref();
            if self.slots.digest.is_some() && inline_digest.is_none() && !texts.tag.contains('@') {
                let is_bare = !texts.digest.is_empty() && !texts.digest.contains(':');
                let written = digest.take().unwrap_or_default();
                texts.digest = if is_bare { written.trim_start_matches("sha256:") } else { written }.into();
            }
            if self.slots.tag.is_none() || self.has_inline_version() {
                tag = new.tag.text();
            } else {
                texts.tag = self.spell_tag(&old, new, digest.take())?;
            }
        }
        let end = Reference { name: &end, tag, digest }.to_string();
        if self.slots.last_name.is_some() {
            texts.last_name = end;
        } else {
            texts.repository = end;
        }
        Ok(texts)
    }

    fn spell_tag(&self, old: &Image, new: &Image, digest: Option<&str>) -> Result<String, &'static str> {
        let written = text(&self.slots.tag).split('@').next().unwrap_or_default();
        if !written.is_empty() && old.tag == Tag::Unknown {
            return Err("its tag is templated");
        }
        if digest.is_some() && self.needs_bare_tag && !text(&self.slots.tag).contains('@') {
            return Err("its chart has no key for a digest, and also uses the tag where none may follow it");
        }
        match (new.tag.text().or(old.tag.text()), digest) {
            (Some(tag), Some(digest)) => Ok(format!("{tag}@{digest}")),
            (None, Some(_)) => Err("it has neither a digest key nor a tag that the digest could follow"),
            (Some(tag), None) if new.tag != old.tag => Ok(tag.into()),
            (_, None) => Ok(written.into()),
        }
    }

    /// Sets the texts before the name's last, and gives that one.
    fn spell_name(
        &self,
        name: &str,
        shared: Option<&str>,
        texts: &mut Split<String>,
    ) -> Result<String, &'static str> {
        let below = |prefix: &str| sdk::path::below(prefix.trim_end_matches('/'), name);
        let mut rest = name;
        if let Some(shared) = shared {
            rest = below(shared).ok_or("its registry is set for several images at once")?;
        } else if !texts.registry.is_empty() {
            let old = self.name();
            let old_rest =
                take_apart(&old).0.get(texts.registry.trim_matches('/').len()..).unwrap_or_default();
            let (host, path) = match name.strip_suffix(old_rest).filter(|_| !self.splits_at_host) {
                Some(start) if !old_rest.is_empty() => (Some(start), &name[start.len() + 1..]),
                _ => split_host(name),
            };
            rest = below(&texts.registry).unwrap_or_else(|| {
                let slash = if texts.registry.ends_with('/') { "/" } else { "" };
                texts.registry = [host.unwrap_or("docker.io"), slash].concat();
                path
            });
        }
        let slash = if self.repository().starts_with('/') { "/" } else { "" };
        if self.slots.last_name.is_none() {
            return Ok([slash, rest].concat());
        }
        let old_end = take_apart(self.name_end()).0;
        let kept = rest.strip_suffix(old_end).and_then(|start| Some((start.strip_suffix('/')?, old_end)));
        let (start, end) =
            kept.or(rest.rsplit_once('/')).ok_or("the new name has too few parts for its keys")?;
        texts.repository = [slash, start, if self.repository().ends_with('/') { "/" } else { "" }].concat();
        Ok(end.into())
    }

    /// The edits that give it `texts`. `inherited` is what the chart's own values will hold.
    pub fn edits(
        &self,
        texts: &Split<String>,
        inherited: Option<&Split<String>>,
    ) -> Result<Vec<Edit>, &'static str> {
        let mut edits = Vec::new();
        for (part, (slot, new)) in self.slots.each().into_iter().zip(texts.each()).enumerate() {
            let Some(slot) = slot else { continue };
            let current =
                inherited.filter(|_| slot.is_inherited).map_or(&slot.text, |texts| texts.each()[part]);
            if current != new {
                edits.push(slot.edit(new).ok_or("a part of it is not written here")?);
            }
        }
        Ok(edits)
    }

    /// The edits that keep an old digest from outliving a new tag, and that make the chart use a new digest.
    /// What is inherited needs none if `base_changes` too.
    pub fn digest_edits(
        &self,
        old: &Image,
        new: &Image,
        base_changes: bool,
    ) -> Result<Vec<Edit>, &'static str> {
        const ELSEWHERE: &str = "a part of it is not written here";
        if (&old.tag, &old.digest) == (&new.tag, &new.digest) {
            return Ok(Vec::new());
        }
        if new.digest.is_some() && self.digest_switch.is_some() && !self.other_digests.is_empty() {
            return Err("its chart keeps a digest for each of several variants");
        }
        let is_own = |slot: &&Slot| !(slot.is_inherited && base_changes);
        let stale = self
            .other_digests
            .iter()
            .filter(is_own)
            .filter(|slot| !slot.text.is_empty() && old.tag != new.tag);
        let mut edits = stale.map(|slot| slot.edit("").ok_or(ELSEWHERE)).collect::<Result<Vec<_>, _>>()?;
        if let Some(switch) = self.digest_switch.as_deref().filter(is_own)
            && (switch.text == "true") != new.digest.is_some()
        {
            edits.push(Edit {
                at: switch.at.clone().ok_or(ELSEWHERE)?,
                action: Action::Put(new.digest.is_some().into()),
            });
        }
        Ok(edits)
    }

    /// Takes the parts that these values leave out from the chart's own.
    pub fn inherit(&mut self, base: &Self, key_beside: impl Fn(&Location) -> Option<Location>) {
        let has_host = split_host(self.repository()).0.is_some();
        let has_version = self.has_inline_version();
        let is_wanted = [!has_host, true, true, !has_version, true];
        for ((own, theirs), is_wanted) in
            self.slots.each_mut().into_iter().zip(base.slots.each()).zip(is_wanted)
        {
            let is_written = own.as_ref().is_some_and(|own| !own.is_inherited);
            if let Some(theirs) = theirs.as_ref().filter(|_| is_wanted && !is_written) {
                let at = theirs.at.as_ref().and_then(&key_beside);
                *own = Some(Box::new(Slot { at, is_inherited: true, ..Slot::clone(theirs) }));
            }
        }
        if base.ignores_shared_registry {
            self.ignore_shared_registry();
        } else if !has_host {
            self.shared_registry = self.shared_registry.take().or(base.shared_registry.clone());
        }
        self.default_tag.clone_from(&base.default_tag);
        self.needs_bare_tag = base.needs_bare_tag;
        let inherited = |theirs: &Slot| Slot {
            at: theirs.at.as_ref().and_then(&key_beside),
            is_inherited: true,
            ..theirs.clone()
        };
        if self.digest_switch.as_ref().is_none_or(|own| own.is_inherited) {
            self.digest_switch = base.digest_switch.as_deref().map(inherited).map(Box::new);
        }
        self.other_digests.retain(|own| !own.is_inherited);
        for theirs in base.other_digests.iter().map(inherited) {
            if self.other_digests.iter().all(|own| own.at != theirs.at) {
                self.other_digests.push(theirs);
            }
        }
    }
}
