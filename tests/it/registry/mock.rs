//! An HTTP server on loopback that answers as a test tells it to.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

#[derive(Clone, Default)]
pub struct Request {
    /// Such as `HEAD /v2/web/manifests/1`.
    pub line: String,
    pub authorization: Option<String>,
    pub body: String,
}

pub struct Mock {
    pub host: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

/// `headers` are whole lines.
pub fn response(status: u16, headers: &str, body: &str) -> Option<String> {
    Some(format!(
        "HTTP/1.1 {status} Mock\r\nConnection: close\r\nContent-Length: {}\r\n{headers}\r\n{body}",
        body.len()
    ))
}

impl Mock {
    /// `answer` gets a request and the number of those before it. Without an answer the server stalls.
    pub fn start(answer: impl Fn(&Request, usize) -> Option<String> + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mock = Self { host: listener.local_addr().unwrap().to_string(), requests: Arc::default() };
        let requests = mock.requests.clone();
        std::thread::spawn(move || {
            let mut stalled = Vec::new();
            for (number, mut stream) in listener.incoming().flatten().enumerate() {
                let request = read(&stream);
                requests.lock().unwrap().push(request.clone());
                match answer(&request, number) {
                    Some(text) => _ = stream.write_all(text.as_bytes()),
                    None => stalled.push(stream),
                }
            }
        });
        mock
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }
}

fn read(stream: &TcpStream) -> Request {
    let mut reader = BufReader::new(stream);
    let head: Vec<_> =
        reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let header = |name: &str| {
        let mut headers = head.iter().filter_map(|line| line.split_once(": "));
        headers.find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value.to_owned())
    };
    let mut body = String::new();
    let length = header("content-length").map_or(0, |length| length.parse().unwrap());
    reader.take(length).read_to_string(&mut body).unwrap();
    let line = head.first().map_or("", |line| line.trim_end_matches(" HTTP/1.1")).to_owned();
    Request { line, authorization: header("authorization"), body }
}
