//! Sends and receives JSON-RPC on standard input and output, one message per line.
//!
//! This replaces rmcp's own transport, which answers neither a line that is not JSON nor a batch of
//! requests. Version 2025-03-26 of the protocol allows batches.

use std::io::{self, BufRead, Write};
use std::sync::{Arc, Mutex};

use rmcp::RoleServer;
use rmcp::model::{ClientJsonRpcMessage, ErrorCode, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use serde_json::{Value, json};
use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};

use crate::once::lock;

pub(super) struct Stdio {
    messages: UnboundedReceiver<ClientJsonRpcMessage>,
    batches: Arc<Batches>,
}

/// The batches that are not fully answered.
#[derive(Default)]
struct Batches(Mutex<Vec<Batch>>);

struct Batch {
    awaited_ids: Vec<Value>,
    replies: Vec<Value>,
}

impl Stdio {
    pub fn start() -> Self {
        let ((sender, messages), batches) = (mpsc::unbounded_channel(), Arc::<Batches>::default());
        let shared = Arc::clone(&batches);
        std::thread::spawn(move || {
            let mut lines = io::stdin().lock().split(b'\n');
            lines.try_for_each(|line| receive_line(&line?, &sender, &shared))
        });
        Self { messages, batches }
    }
}

fn receive_line(
    line: &[u8],
    sender: &UnboundedSender<ClientJsonRpcMessage>,
    batches: &Batches,
) -> io::Result<()> {
    let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii();
    let messages = match serde_json::from_slice(line) {
        Err(_) if line.is_empty() => return Ok(()),
        Err(error) => return print(&error_reply(&Value::Null, ErrorCode::PARSE_ERROR, &error)),
        Ok(Value::Array(all)) if !all.is_empty() => {
            let requests = all.iter().filter(|message| message.get("method").is_some());
            let awaited_ids = Vec::from_iter(requests.filter_map(|it| it.get("id")).cloned());
            let batch = Batch { awaited_ids, replies: Vec::new() };
            lock(&batches.0).extend(Some(batch).filter(|it| !it.awaited_ids.is_empty()));
            all
        }
        Ok(one) => vec![one],
    };
    for message in messages {
        if message["method"] == "notifications/cancelled" {
            batches.reply(&message["params"]["requestId"], None)?;
        }
        let id = &message["id"];
        let is_notification = message.get("method").is_some() && message.get("id").is_none();
        match serde::Deserialize::deserialize(&message) {
            Ok(message) => _ = sender.send(message),
            Err(_) if is_notification => {}
            Err(error) => {
                batches.reply(id, Some(error_reply(id, ErrorCode::INVALID_REQUEST, &error)))?
            }
        }
    }
    Ok(())
}

impl Batches {
    /// Prints the reply to the request `id`. The replies to a batch are kept until all can be
    /// printed together. A cancelled request has no reply.
    fn reply(&self, id: &Value, reply: Option<Value>) -> io::Result<()> {
        let mut batches = lock(&self.0);
        let Some(index) = batches.iter().position(|batch| batch.awaited_ids.contains(id)) else {
            return reply.iter().try_for_each(print);
        };
        batches[index].awaited_ids.retain(|awaited| awaited != id);
        batches[index].replies.extend(reply);
        if !batches[index].awaited_ids.is_empty() {
            return Ok(());
        }
        let replies = batches.remove(index).replies;
        if replies.is_empty() { Ok(()) } else { print(&replies.into()) }
    }
}

fn error_reply(id: &Value, code: ErrorCode, error: &serde_json::Error) -> Value {
    json!({ "jsonrpc": "2.0", "id": id, "error": { "code": code, "message": error.to_string() } })
}

fn print(message: &Value) -> io::Result<()> {
    writeln!(io::stdout().lock(), "{message}")
}

impl Transport<RoleServer> for Stdio {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let reply = serde_json::to_value(message).map_err(io::Error::from);
        std::future::ready(reply.and_then(|it| self.batches.reply(&it["id"].clone(), Some(it))))
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        self.messages.recv().await
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}
