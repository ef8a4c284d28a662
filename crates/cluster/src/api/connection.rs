//! One user's requests to one API server: a few at a time, each with a deadline, and all of them GETs.

use std::cell::{Cell, RefCell};
use std::pin::Pin;
use std::time::Duration;

use futures_util::{AsyncBufRead, AsyncBufReadExt};
use http::{Request, StatusCode, header};
use kube::Client;
use serde_json::Value as Json;
use tokio::sync::Semaphore;
use tokio::time::{Instant, sleep, timeout, timeout_at};

use super::client::{self, fault_of};
use super::discovery::Discovery;
use super::{Access, Fault};
use crate::json::Fields;

const FIRST_PAUSE: Duration = Duration::from_millis(250);
const MOST_MESSAGE_CHARACTERS: usize = 300;

pub struct Connection {
    client: Client,
    /// How long one request may take, with its retries.
    patience: Duration,
    turns: Semaphore,
    last_answer: Cell<Option<Instant>>,
    /// A fault that every further request would meet, so that none need wait for it again.
    outage: RefCell<Option<Fault>>,
    pub(super) discovery: Discovery,
}

struct Reply {
    status: StatusCode,
    retry_after: Option<Duration>,
    body: Vec<u8>,
}

impl Connection {
    /// Gets the credentials. Nothing is sent yet. `most_requests` are under way at a time.
    pub async fn open(access: Access, patience: Duration, most_requests: usize) -> Result<Self, Fault> {
        let late = || Fault::Unauthorized(format!("the credentials did not come in {}", seconds(patience)));
        let client = timeout(patience, tokio::task::spawn_blocking(|| client::connect(access)))
            .await
            .map_err(|_| late())?
            .map_err(|_| Fault::Unauthorized("the kubeconfig cannot be used".into()))??;
        Ok(Self {
            client,
            patience,
            turns: Semaphore::new(most_requests),
            last_answer: Cell::default(),
            outage: RefCell::default(),
            discovery: Discovery::default(),
        })
    }

    pub fn has_answered(&self) -> bool {
        self.last_answer.get().is_some()
    }

    /// Forgets faults and kinds, since a cluster may have come back or gained a CRD.
    pub fn start_anew(&self) {
        self.outage.take();
        self.discovery.forget();
    }

    /// `None` if there is no such thing.
    pub async fn get(&self, path: &str) -> Result<Option<Json>, Fault> {
        let Some(body) = self.get_bytes(path).await? else { return Ok(None) };
        match serde_json::from_slice(&body) {
            Ok(object @ Json::Object(_)) => Ok(Some(object)),
            _ => Err(Fault::Unavailable("the answer is not that of a Kubernetes API server".into())),
        }
    }

    /// The items of a list. They lack their `apiVersion` and `kind`.
    pub async fn list(&self, path: &str) -> Result<Vec<Json>, Fault> {
        match self.get(path).await?.map(|mut list| list["items"].take()) {
            Some(Json::Array(items)) => Ok(items),
            _ => Ok(Vec::new()),
        }
    }

    /// A server that is busy is asked again, as late as it wishes, while there is time.
    pub async fn get_bytes(&self, path: &str) -> Result<Option<Vec<u8>>, Fault> {
        let (mut deadline, mut pause) = (None, FIRST_PAUSE);
        loop {
            let turn = self.turns.acquire().await;
            let deadline = *deadline.get_or_insert_with(|| Instant::now() + self.patience);
            let reply = self.send(path).await?;
            drop(turn);
            match reply.status.as_u16() {
                200..=299 => return Ok(Some(reply.body)),
                404 => return Ok(None),
                429 | 503 | 504 => pause = pause.max(reply.retry_after.unwrap_or_default()),
                _ => return Err(reply.fault()),
            }
            if pause >= deadline.saturating_duration_since(Instant::now()) {
                return Err(reply.fault());
            }
            sleep(pause).await;
            pause *= 2;
        }
    }

    async fn send(&self, path: &str) -> Result<Reply, Fault> {
        if let Some(outage) = self.outage.borrow().clone() {
            return Err(outage);
        }
        let start = Instant::now();
        let mut outcome = timeout_at(start + self.patience, self.exchange(path)).await;
        // A server may close an idle connection just as it is used again.
        if matches!(outcome, Ok(Err(Fault::Disconnected(_)))) && self.has_answered() {
            outcome = timeout_at(start + self.patience, self.exchange(path)).await;
        }
        let Ok(reply) = outcome else {
            let fault = Fault::Unavailable(format!("no answer in {}", seconds(self.patience)));
            if self.last_answer.get().is_none_or(|time| time < start) {
                self.outage.replace(Some(fault.clone()));
            }
            return Err(fault);
        };
        reply.inspect(|_| self.last_answer.set(Some(Instant::now())))
    }

    async fn exchange(&self, path: &str) -> Result<Reply, Fault> {
        let response = self.client.send(request(path)?.map(Into::into)).await.map_err(fault_of)?;
        let (head, body) = response.into_parts();
        let retry_after = head.headers.get(header::RETRY_AFTER).and_then(|value| value.to_str().ok());
        Ok(Reply {
            status: head.status,
            retry_after: retry_after.and_then(|text| text.parse().ok()).map(Duration::from_secs),
            body: body.collect_bytes().await.map_err(fault_of)?.into(),
        })
    }

    /// `None` if the server does not allow it.
    pub async fn watch(&self, path: &str) -> Option<Watch> {
        let events = self.client.request_stream(request(path).ok()?).await.ok()?;
        Some(Watch(Box::pin(events)))
    }
}

/// The one place where a request is made.
fn request(path: &str) -> Result<Request<Vec<u8>>, Fault> {
    let request = Request::get(path)
        .header(header::ACCEPT, "application/json, */*")
        .header(header::USER_AGENT, concat!("kweave/", env!("CARGO_PKG_VERSION")));
    request.body(Vec::new()).map_err(|error| Fault::Unavailable(format!("it cannot be asked for: {error}")))
}

impl Reply {
    fn fault(&self) -> Fault {
        let status: Json = serde_json::from_slice(&self.body).unwrap_or_default();
        let message: String = status.text("/message").chars().take(MOST_MESSAGE_CHARACTERS).collect();
        let detail = if message.is_empty() { message } else { format!(": {message}") };
        match self.status.as_u16() {
            401 => Fault::Unauthorized(
                "the cluster refuses the credentials (401 Unauthorized); they may have expired".into(),
            ),
            403 => Fault::Forbidden(format!("no permission (403 Forbidden){detail}")),
            _ => Fault::Unavailable(format!("the cluster answers {}{detail}", self.status)),
        }
    }
}

/// A stream of changes. It only tells when to look again, so nothing is lost when a server closes it.
pub struct Watch(Pin<Box<dyn AsyncBufRead>>);

impl Watch {
    /// Waits for the next change. False if the stream has ended instead.
    pub async fn changed(&mut self) -> bool {
        let length = self.0.fill_buf().await.map_or(0, <[u8]>::len);
        self.0.consume_unpin(length);
        length > 0
    }
}

fn seconds(duration: Duration) -> String {
    format!("{} s", duration.as_secs_f64())
}
