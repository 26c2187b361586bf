//! A Mailman 2 site on loopback that can be told to misbehave.

use std::collections::{BTreeMap, VecDeque};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard};

use crate::support::{Archive, Output};

pub const LIST: &str = "llvm-commits";
pub const ROBOTS: &str = "/robots.txt";

pub struct Site {
    pub url: String,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
pub struct State {
    /// The files by their names within the list's folder. The index page is named "".
    pub files: BTreeMap<String, Vec<u8>>,
    /// What goes wrong with the next requests for a file.
    pub faults: BTreeMap<String, VecDeque<Fault>>,
    pub ignores_range: bool,
    pub ignores_conditions: bool,
    /// The ETags differ from one reply to the next, so only `Last-Modified` can be trusted.
    pub has_weak_etags: bool,
    pub requests: Vec<Request>,
    pub connections: usize,
}

pub enum Fault {
    /// A status, more header lines, and a body.
    Reply(u16, String, &'static str),
    /// Hangs up after this much of the body.
    Cut(usize),
    /// Like `Cut`, but without a `Content-Length`, so that the body looks complete.
    CutUnframed(usize),
}

pub struct Request {
    pub file: String,
    pub headers: BTreeMap<String, String>,
    pub status: u16,
}

impl Site {
    /// Starts a site whose index page links to `downloads`.
    pub fn start(downloads: &[&str]) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/pipermail/", listener.local_addr().unwrap());
        let site = Self { url, state: Arc::default() };
        let link = |name| format!("<td><A href=\"{name}\">[ Text 1 KB ]</a></td>\n");
        site.put("", downloads.iter().map(link).collect::<String>());
        let state = Arc::clone(&site.state);
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                state.lock().unwrap().connections += 1;
                let mut stream = BufReader::new(stream);
                while answer(&mut stream, &state).is_some() {}
            }
        });
        site
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// Adds or replaces a file. It is compressed if its name ends in `.gz`.
    pub fn put(&self, name: &str, content: impl Into<Vec<u8>>) {
        let mut content = content.into();
        if name.ends_with(".gz") {
            let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
            gzip.write_all(&content).unwrap();
            content = gzip.finish().unwrap();
        }
        self.state().files.insert(name.to_owned(), content);
    }

    pub fn fail(&self, name: &str, faults: impl IntoIterator<Item = Fault>) {
        self.state().faults.insert(name.to_owned(), faults.into_iter().collect());
    }

    pub fn sync(&self, archive: &Archive, more: &[&str]) -> Output {
        archive.run(&[&["sync", LIST, "--from", &self.url], more].concat())
    }

    /// The requests for volumes since the last call, as "status file".
    pub fn take_log(&self) -> Vec<String> {
        let requests = std::mem::take(&mut self.state().requests);
        let for_volumes = requests.iter().filter(|request| !["", ROBOTS].contains(&&*request.file));
        for_volumes.map(|request| format!("{} {}", request.status, request.file)).collect()
    }
}

/// Answers one request. Returns None once the connection is closed.
fn answer(stream: &mut BufReader<TcpStream>, state: &Mutex<State>) -> Option<()> {
    let mut lines = stream.lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let path = lines.next()?.split(' ').nth(1)?.to_owned();
    let file = path.strip_prefix(&format!("/pipermail/{LIST}/")).unwrap_or(&path).to_owned();
    let headers: BTreeMap<String, String> = lines
        .filter_map(|line| {
            line.split_once(": ").map(|(name, value)| (name.to_lowercase(), value.to_owned()))
        })
        .collect();

    let mut state = state.lock().unwrap();
    let fault = state.faults.get_mut(&file).and_then(VecDeque::pop_front);
    let (status, mut head, mut body) = match &fault {
        Some(Fault::Reply(status, head, body)) => (*status, head.clone(), body.as_bytes().to_vec()),
        _ => state.serve(&file, &headers),
    };
    state.requests.push(Request { file, headers, status });
    drop(state);

    if !matches!(fault, Some(Fault::CutUnframed(_))) {
        head += &format!("Content-Length: {}\r\n", body.len());
    }
    let cut = match fault {
        Some(Fault::Cut(length) | Fault::CutUnframed(length)) => Some(length),
        _ => None,
    };
    body.truncate(cut.unwrap_or(usize::MAX));
    let head = format!("HTTP/1.1 {status} X\r\n{head}\r\n");
    stream.get_mut().write_all(&[head.as_bytes(), &body].concat()).ok()?;
    cut.is_none().then_some(())
}

impl State {
    fn serve(&self, file: &str, headers: &BTreeMap<String, String>) -> (u16, String, Vec<u8>) {
        let Some(content) = self.files.get(file) else { return (404, String::new(), Vec::new()) };
        let mut hasher = DefaultHasher::new();
        content.hash(&mut hasher);
        let etag = format!("\"{:x}\"", hasher.finish());
        let length = content.len();
        let modified =
            format!("Mon, 02 Mar 2020 17:{:02}:{:02} GMT", length / 60 % 60, length % 60);
        let (head, is_unchanged) = if self.has_weak_etags {
            let head =
                format!("ETag: W/\"{}\"\r\nLast-Modified: {modified}\r\n", fastrand::u64(..));
            let since = headers.get("if-modified-since");
            (head, !headers.contains_key("if-none-match") && since == Some(&modified))
        } else {
            (format!("ETag: {etag}\r\n"), headers.get("if-none-match") == Some(&etag))
        };
        let range = headers.get("range").filter(|_| !self.ignores_range);
        match range.map(|range| range.trim_matches(|c: char| !c.is_numeric()).parse().unwrap()) {
            _ if is_unchanged && !self.ignores_conditions => (304, head, Vec::new()),
            None => (200, head, content.clone()),
            Some(start) if start >= length => (416, head, Vec::new()),
            Some(start) => {
                let range = format!("Content-Range: bytes {start}-{}/{length}\r\n", length - 1);
                (206, head + &range, content[start..].to_vec())
            }
        }
    }
}

/// The pipermail text of the invented messages with these numbers.
pub fn volume(numbers: impl IntoIterator<Item = usize>) -> String {
    let message = |number| {
        format!(
            "From ada at example.org  Mon Mar  2 09:00:00 2020\nFrom: ada at example.org (Ada Moss)\n\
             Date: Mon, 02 Mar 2020 17:00:00 +0000\nSubject: Topic {number:04}\n\
             Message-ID: <{number:04}@example.org>\n\nThe first paragraph.\n\nThe closing words.\n\n"
        )
    };
    numbers.into_iter().map(message).collect()
}
