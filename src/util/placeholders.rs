//! What differs from run to run, and the names under which it is stored.

use serde_json::Value;

use crate::util::json;

pub const FIXTURE: &str = "{{fixture}}";
pub const COPY: &str = "{{copy}}";
pub const DECOY: &str = "{{decoy}}";

#[derive(Debug, Clone)]
pub struct Placeholders {
    /// The absolute path of the scratch copy of the fixture.
    pub fixture: String,
    /// The folder in scratch under which the server's own files are copied.
    pub copy: String,
    /// The mock web's origin, with no slash at the end.
    pub mock_web: String,
}

impl Placeholders {
    pub fn mock_web_port(&self) -> Option<u16> {
        self.mock_web.rsplit_once(':')?.1.parse().ok()
    }

    pub fn expand(&self, text: &str) -> String {
        text.replace(FIXTURE, &self.fixture).replace(COPY, &self.copy).replace(DECOY, &self.mock_web)
    }

    pub fn contract(&self, text: &str) -> String {
        text.replace(&self.fixture, FIXTURE).replace(&self.copy, COPY).replace(&self.mock_web, DECOY)
    }

    pub fn expand_value(&self, value: &Value) -> Value {
        json::map_text(value, &|text| self.expand(text))
    }
}
