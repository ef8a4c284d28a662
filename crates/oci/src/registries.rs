//! The requests of the OCI distribution API.

use std::io::Read;

use ureq::http::{Method, StatusCode};

use crate::auth::with_query;
use crate::error::persistently;
use crate::http::{Options, Payload, Request, Response};
use crate::manifest::{Descriptor, INDEX_TYPE, Manifest};
use crate::reference::{Repository, Version};
use crate::session::{Access, Session};
use crate::store::{Opener, Store};
use crate::{Digest, Error, Reference, Result, threads};

/// With the indexes among them, a registry does not pick one platform for us.
const MANIFEST_TYPES: &str = "application/vnd.oci.image.index.v1+json, \
    application/vnd.docker.distribution.manifest.list.v2+json, \
    application/vnd.oci.image.manifest.v1+json, application/vnd.docker.distribution.manifest.v2+json";
/// Of one list of referrers.
const MOST_PAGES: usize = 100;
/// Of one list of tags. A list of this length may have been cut short.
const MOST_TAGS: usize = 1000;

/// Every registry, each reached by the host in a repository's name.
pub struct Registries(Session);

impl Registries {
    pub fn new(options: &Options, access: Access) -> Self {
        Self(Session::new(options, access))
    }

    /// The digest of each image, in their order. For a multi-platform image it is the index's.
    pub fn digests(&self, references: &[String], on_answer: &(dyn Fn() + Sync)) -> Vec<Result<Digest>> {
        let look_up = |reference: &str| {
            let reference: Reference = reference.parse()?;
            let found = persistently(|| self.resolve(&reference.repository, &reference.version()))?;
            found.ok_or_else(|| Error::new(format!("{} has no such image or tag", reference.repository.host)))
        };
        threads::map(references, |reference| {
            let answer = look_up(reference);
            on_answer();
            answer
        })
    }

    /// `None` if the registry does not have what was asked for.
    fn found(&self, repository: &Repository, response: Response) -> Result<Option<Response>> {
        match response.status().as_u16() {
            404 => Ok(None),
            // Some say this of a repository that the first push creates. If they mean it, that push fails.
            401 | 403 if self.0.access == Access::Push => Ok(None),
            _ => self.0.check(repository, response).map(Some),
        }
    }

    fn ask_for_manifest(
        &self,
        method: Method,
        repository: &Repository,
        version: &Version,
    ) -> Result<Response> {
        self.0.ask(method, repository, &format!("manifests/{version}"), |request| {
            request.header("Accept", MANIFEST_TYPES)
        })
    }

    /// Begins an upload, unless the registry can take the blob from `holder`.
    fn begin_upload(
        &self,
        repository: &Repository,
        digest: &Digest,
        holder: Option<&Repository>,
    ) -> Result<Response> {
        let begin = |query: &str| {
            self.0.ask(Method::POST, repository, &format!("blobs/uploads/{query}"), |request| request)
        };
        if let Some(holder) = holder.filter(|holder| holder.host == repository.host) {
            let response = begin(&format!("?mount={digest}&from={}", holder.path))?;
            if response.status().is_success() {
                return Ok(response);
            }
        }
        self.0.check(repository, begin("")?)
    }
}

impl Store for Registries {
    fn name_for(&self, repository: &Repository) -> String {
        repository.host.clone()
    }

    fn resolve(&self, repository: &Repository, version: &Version) -> Result<Option<Digest>> {
        // Docker Hub does not count a HEAD against its limit on pulls.
        let response = self.ask_for_manifest(Method::HEAD, repository, version)?;
        if response.status() != StatusCode::METHOD_NOT_ALLOWED {
            let Some(response) = self.found(repository, response)? else { return Ok(None) };
            if let Some(digest) = response.headers("docker-content-digest").next() {
                let not_valid =
                    |_| Error::new(format!("{} gives a digest that is not valid", repository.host));
                return Digest::try_from(digest.to_owned()).map(Some).map_err(not_valid);
            }
        }
        Ok(self.manifest(repository, version)?.map(|manifest| manifest.digest))
    }

    fn manifest(&self, repository: &Repository, version: &Version) -> Result<Option<Manifest>> {
        let digest = if let Version::Digest(digest) = version { Some(digest) } else { None };
        let response = self.found(repository, self.ask_for_manifest(Method::GET, repository, version)?)?;
        response
            .map(|response| Manifest::read(self.0.client.bytes(response)?, digest, &repository.host))
            .transpose()
    }

    fn referrers(&self, repository: &Repository, subject: &Digest) -> Result<Option<Vec<Descriptor>>> {
        let path = format!("referrers/{subject}");
        let mut response =
            self.0.ask(Method::GET, repository, &path, |request| request.header("Accept", INDEX_TYPE))?;
        // Registries that lack this part of the API refuse it in many ways, or answer with a web page.
        let is_index = response.headers("content-type").any(|kind| kind.starts_with(INDEX_TYPE));
        if !response.status().is_server_error() && !is_index
            || response.status() == StatusCode::NOT_IMPLEMENTED
        {
            return Ok(None);
        }
        let mut referrers = Vec::new();
        for _ in 0..MOST_PAGES {
            let page = self.0.check(repository, response)?;
            let next = page.headers("link").find_map(next_page).map(|next| page.resolve(next)).transpose()?;
            referrers.extend(Manifest::read(self.0.client.bytes(page)?, None, &repository.host)?.children);
            let Some(next) = next else { return Ok(Some(referrers)) };
            response =
                self.0.send(repository, &Request::new(Method::GET, next).header("Accept", INDEX_TYPE))?;
        }
        Err(Error::new(format!("{} lists referrers without end", repository.host)))
    }

    fn tags(&self, repository: &Repository) -> Option<Vec<String>> {
        let response = self
            .0
            .ask(Method::GET, repository, &format!("tags/list?n={MOST_TAGS}"), |request| request)
            .ok()?;
        (response.status() == StatusCode::OK && response.headers("link").next().is_none()).then_some(())?;
        let mut list: serde_json::Value =
            serde_json::from_slice(&self.0.client.bytes(response).ok()?).ok()?;
        serde_json::from_value(list.get_mut("tags")?.take())
            .ok()
            .filter(|tags: &Vec<String>| tags.len() < MOST_TAGS)
    }

    fn has_blob(&self, repository: &Repository, digest: &Digest) -> Result<bool> {
        let response = self.0.ask(Method::HEAD, repository, &format!("blobs/{digest}"), |request| request)?;
        Ok(self.found(repository, response)?.is_some())
    }

    fn blob(&self, repository: &Repository, digest: &Digest) -> Result<Option<Box<dyn Read + '_>>> {
        let response = self.0.ask(Method::GET, repository, &format!("blobs/{digest}"), |request| {
            Request { is_blob: true, ..request }
        })?;
        Ok(self.found(repository, response)?.map(|response| Box::new(self.0.client.reader(response)) as _))
    }

    fn put_blob(
        &self,
        repository: &Repository,
        blob: &Descriptor,
        holder: Option<&Repository>,
        open: Opener,
    ) -> Result<()> {
        let begun = self.begin_upload(repository, &blob.digest, holder)?;
        if begun.status() == StatusCode::CREATED {
            return Ok(());
        }
        let url = with_query(&begun.location()?, [("digest", &*blob.digest.to_string())])?;
        let request = Request {
            body: Payload::Stream { size: blob.size, open },
            is_blob: true,
            ..Request::new(Method::PUT, url)
        };
        let response =
            self.0.send(repository, &request.header("Content-Type", "application/octet-stream"))?;
        self.0.check(repository, response).map(drop)
    }

    fn put_manifest(&self, repository: &Repository, version: &Version, manifest: &Manifest) -> Result<()> {
        let response = self.0.ask(Method::PUT, repository, &format!("manifests/{version}"), |request| {
            Request { body: Payload::Bytes(&manifest.bytes), ..request }
                .header("Content-Type", &manifest.media_type)
        })?;
        let response = self.0.check(repository, response)?;
        let stored = response
            .headers("docker-content-digest")
            .next()
            .and_then(|digest| Digest::try_from(digest.to_owned()).ok());
        if stored.is_some_and(|stored| !stored.names(&manifest.bytes)) {
            return Err(Error::new(format!(
                "{} has changed the manifest {}, and so its digest",
                repository.host, manifest.digest
            )));
        }
        Ok(())
    }

    /// Gives it its tag, if that is free. A tag that is taken stays, since others may pull by it.
    fn keep(&self, pinned: &Reference, manifest: &Manifest) -> Result<()> {
        let Some(tag) = pinned.tag.clone().map(Version::Tag) else { return Ok(()) };
        match self.resolve(&pinned.repository, &tag)? {
            Some(_) => Ok(()),
            None => self.put_manifest(&pinned.repository, &tag, manifest),
        }
    }
}

/// The URL in a header such as `<URL>; rel="next"`.
fn next_page(link: &str) -> Option<&str> {
    let (url, parameters) = link.trim().strip_prefix('<')?.split_once('>')?;
    parameters.contains("next").then_some(url)
}
