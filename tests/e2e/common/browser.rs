//! Headless Chromium, driven by its DevTools protocol over a pair of pipes.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};

use serde_json::{Value, json};

use super::{Folder, PATIENCE, eventually};

/// Chromium takes commands on descriptor 3 and answers on 4. Its own sandbox does not start as root.
const LAUNCH: &str = "exec chromium --headless --no-sandbox --disable-gpu --disable-background-networking \
                      --host-resolver-rules='MAP * ~NOTFOUND' --remote-debugging-pipe --user-data-dir=\"$0\" \
                      about:blank 3<&0 4>&1 </dev/null >/dev/null 2>&1";

pub struct Browser {
    child: Child,
    messages: Receiver<Value>,
    sent: u64,
    session: Option<Value>,
    /// What pages logged as errors: a blocked script or style, or a failed load.
    pub complaints: Vec<String>,
    _profile: Folder,
}

impl Browser {
    pub fn start() -> Self {
        let profile = Folder::new();
        let mut command = Command::new("sh");
        command.args(["-c", LAUNCH, profile.root()]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let (answers, (sender, messages)) = (BufReader::new(child.stdout.take().unwrap()), channel());
        std::thread::spawn(move || {
            answers
                .split(0)
                .map_while(Result::ok)
                .try_for_each(|bytes| sender.send(serde_json::from_slice(&bytes).unwrap()))
        });
        let mut browser = Self { child, messages, sent: 0, session: None, complaints: Vec::new(), _profile: profile };
        let tab = browser.ask("Target.createTarget", json!({"url": "about:blank"}));
        let attached = browser.ask("Target.attachToTarget", json!({"targetId": tab["targetId"], "flatten": true}));
        browser.session = Some(attached["sessionId"].clone());
        browser.ask("Log.enable", json!({}));
        browser
    }

    /// Loads a file in a window of this width.
    pub fn open(&mut self, path: &str, width: u32) {
        let window = json!({"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": false});
        self.ask("Emulation.setDeviceMetricsOverride", window);
        self.eval("window.isStale = true");
        self.ask("Page.navigate", json!({"url": format!("file://{path}")}));
        self.wait_for("!window.isStale && document.readyState == 'complete'");
    }

    /// `light` or `dark`.
    pub fn prefer(&mut self, scheme: &str) {
        self.ask(
            "Emulation.setEmulatedMedia",
            json!({"features": [{"name": "prefers-color-scheme", "value": scheme}]}),
        );
    }

    /// The value of an expression, which the page's Content-Security-Policy does not bind.
    #[track_caller]
    pub fn eval(&mut self, expression: &str) -> Value {
        let answer = self.ask("Runtime.evaluate", json!({"expression": expression, "returnByValue": true}));
        assert!(answer["exceptionDetails"].is_null(), "{expression}: {answer}");
        answer["result"]["value"].clone()
    }

    #[track_caller]
    pub fn wait_for(&mut self, condition: &str) {
        assert!(eventually(|| self.eval(condition) == true), "never true: {condition}");
    }

    /// `Tab`, `Enter`, or a character to type.
    pub fn press(&mut self, key: &str) {
        let (code, text) = match key {
            "Tab" => (9, ""),
            "Enter" => (13, "\r"),
            character => (0, character),
        };
        for kind in ["keyDown", "keyUp"] {
            self.ask(
                "Input.dispatchKeyEvent",
                json!({"type": kind, "key": key, "windowsVirtualKeyCode": code, "text": text}),
            );
        }
    }

    /// Presses Tab until an element that matches the selector has the focus.
    #[track_caller]
    pub fn tab_to(&mut self, selector: &str) {
        let has_focus = format!("document.activeElement.matches({})", json!(selector));
        let arrived = (0..200).any(|_| {
            self.press("Tab");
            self.eval(&has_focus) == true
        });
        assert!(arrived, "Tab never reaches {selector}");
    }

    pub fn overflows(&mut self) -> bool {
        self.eval("document.documentElement.scrollWidth > document.documentElement.clientWidth") == true
    }

    #[track_caller]
    fn ask(&mut self, method: &str, params: Value) -> Value {
        self.send(method, params).unwrap();
        loop {
            let message = self.messages.recv_timeout(PATIENCE).expect("Chromium is installed and answers");
            if message["id"] == self.sent {
                assert!(message["error"].is_null(), "{method}: {message}");
                return message["result"].clone();
            }
            let entry = &message["params"]["entry"];
            self.complaints.extend((entry["level"] == "error").then(|| entry["text"].to_string()));
        }
    }

    fn send(&mut self, method: &str, params: Value) -> std::io::Result<()> {
        self.sent += 1;
        let mut message = json!({"id": self.sent, "method": method, "params": params});
        if let Some(session) = &self.session {
            message["sessionId"] = session.clone();
        }
        self.child.stdin.as_ref().unwrap().write_all(format!("{message}\0").as_bytes())
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        self.session = None;
        let closed = self.send("Browser.close", json!({})).is_ok();
        if !(closed && eventually(|| !matches!(self.child.try_wait(), Ok(None)))) {
            self.child.kill().ok();
            self.child.wait().ok();
        }
    }
}
