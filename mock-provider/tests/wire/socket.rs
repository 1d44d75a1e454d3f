//! Talks to the mock on raw sockets, so that no client library hides what is on the wire.

use std::io::{self, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::time::Duration;

use hubspec_contract::bailing::call::Call;
use hubspec_contract::kanyman::v2::{Key, Message};
use hubspec_mock::{Config, KEY_ID, Mock, Secret, Setup};
use hubspec_system::{now, random_hex};
use tokio::runtime::Runtime;

pub const SECRET: &str = "mock-test-secret";
pub const PROBE: &str = r#"{"request_id":"ktc_1","integration_id":"ext_1","subject":"kanyman_configuration_test","entities":[],"input":{}}"#;

pub struct Running {
    pub mock: Mock,
    pub runtime: Runtime,
}

#[derive(Debug)]
pub struct Got {
    pub status: u16,
    pub head: String,
    pub body: Vec<u8>,
}

pub fn setup() -> Setup {
    Setup::new(Secret::new(SECRET))
}

pub fn key() -> Key {
    Key {
        id: KEY_ID.into(),
        secret: Secret::new(SECRET),
    }
}

pub fn request(method: &str, target: &str, headers: &str, body: &str) -> String {
    let length = body.len();
    format!(
        "{method} {target} HTTP/1.1\r\nhost: mock\r\nconnection: close\r\ncontent-length: {length}\r\n{headers}\r\n{body}"
    )
}

pub fn bailing_headers(method: &str, target: &str, subject: &str, body: &str) -> String {
    let timestamp = &now().as_secs().to_string();
    let call = Call {
        timestamp,
        method,
        target,
        body: body.as_bytes(),
        subject,
        job: "",
    };
    let signature = call.sign(&Secret::new(SECRET));
    format!(
        "x-bailing-timestamp: {timestamp}\r\nx-bailing-signature: {signature}\r\nx-bailing-on-behalf-of: {subject}\r\n"
    )
}

pub fn signed_get(target: &str) -> String {
    request("GET", target, &bailing_headers("GET", target, "", ""), "")
}

pub fn v2_headers(key: &Key, method: &str, target: &str, body: &str) -> String {
    let headers = Message {
        method,
        target,
        body: body.as_bytes(),
    }
    .sign(key, &now().as_secs().to_string(), &random_hex());
    headers
        .pairs()
        .map(|(name, value)| format!("{name}: {value}\r\n"))
        .concat()
}

pub fn v2_post(target: &str, body: &str) -> String {
    request(
        "POST",
        target,
        &v2_headers(&key(), "POST", target, body),
        body,
    )
}

pub fn open(address: SocketAddr, request: &str) -> TcpStream {
    let mut stream = TcpStream::connect(address).unwrap();
    stream
        .set_read_timeout(Some(Duration::from_secs(60)))
        .unwrap();
    stream.write_all(request.as_bytes()).unwrap();
    stream
}

pub fn read_head(stream: &mut TcpStream) -> io::Result<String> {
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") {
        let mut byte = [0];
        stream.read_exact(&mut byte)?;
        head.extend(byte);
    }
    Ok(String::from_utf8(head).unwrap())
}

impl Running {
    pub fn start() -> Self {
        let runtime = Runtime::new().unwrap();
        Self {
            mock: runtime
                .block_on(Mock::start(Config::default(), setup()))
                .unwrap(),
            runtime,
        }
    }

    pub fn open(&self, request: &str) -> TcpStream {
        open(self.mock.server().address(), request)
    }

    pub fn send(&self, request: &str) -> Got {
        let mut stream = self.open(request);
        let head = read_head(&mut stream).unwrap();
        let mut body = Vec::new();
        stream.read_to_end(&mut body).unwrap();
        Got {
            status: head[9..12].parse().unwrap(),
            head,
            body,
        }
    }
}

impl Got {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.head
            .lines()
            .find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }

    pub fn json(&self) -> serde_json::Value {
        serde_json::from_slice(&self.body).unwrap()
    }
}
