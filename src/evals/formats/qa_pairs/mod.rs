//! `qa_pair` XML: questions with one exact answer each.

mod read;
mod shared_server;

use std::path::{Path, PathBuf};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use unicode_normalization::UnicodeNormalization;

use self::read::Pair;
use self::shared_server::SharedServer;
use crate::evals::agent::{Assignment, Conversation, Ending};
use crate::evals::providers::ModelSpec;
use crate::evals::{Batch, Context, Options};
use crate::protocol::target::Target;
use crate::report::{EvalCheck, EvalFormat, EvalTest, TestStatus};
use crate::sandbox::Scratch;
use crate::util::placeholders::FIXTURE;
use crate::util::text::excerpt;
use crate::util::yaml::{Problem, ReadError};

const MAX_TURNS: u32 = 30;
const INSTRUCTIONS: &str = "\
Answer the user's question. Call the tools to find the answer; do not guess.

When you know the answer, stop calling tools and write these three parts:
<summary>The steps that you took, in a sentence or two.</summary>
<feedback>What was unclear or missing in the tools' names, descriptions or results.</feedback>
<response>The answer</response>

Inside <response> put only the value, such as a number or a name, in the form that the question asks for. \
If you cannot find it, put NOT_FOUND there.";

struct Questions {
    path: PathBuf,
    target: Target,
    pairs: Vec<Pair>,
}

/// One question, put to one model, once.
struct Attempt<'a> {
    pair: &'a Pair,
    model: Option<&'a ModelSpec>,
    test: EvalTest,
}

/// `None` for XML that has no `qa_pair`.
pub fn load(
    path: &Path,
    text: &str,
    options: &Options,
    warnings: &mut Vec<Problem>,
) -> Result<Option<Box<dyn Batch>>, ReadError> {
    let Some(pairs) = read::pairs(path, text, warnings)? else { return Ok(None) };
    let no_server = || Problem::new(path, None, "XML questions name no server; give one with --server");
    let target = options.target.clone().ok_or_else(no_server)?;
    Ok(Some(Box::new(Questions { path: path.to_owned(), target, pairs })))
}

impl Batch for Questions {
    fn planned(&self, context: &Context) -> Vec<EvalTest> {
        self.attempts(context).into_iter().map(|attempt| attempt.test).collect()
    }

    fn run<'a>(&'a self, context: &'a Context) -> LocalBoxFuture<'a, ()> {
        self.ask_all(context).boxed_local()
    }
}

impl Questions {
    fn attempts<'a>(&'a self, context: &'a Context) -> Vec<Attempt<'a>> {
        let mut models: Vec<_> = context.options.models.iter().map(Some).collect();
        if models.is_empty() {
            models.push(None);
        }
        let mut attempts = Vec::new();
        for (index, pair) in self.pairs.iter().enumerate() {
            let name = format!("{}. {}", index + 1, excerpt(&context.secrets.redact(&pair.question), 80));
            for &model in &models {
                attempts.extend((1..=context.trials()).map(|trial| {
                    let test = EvalTest {
                        name: name.clone(),
                        format: EvalFormat::QaPairs,
                        file: self.path.display().to_string(),
                        agent: model.map(ModelSpec::title),
                        model: model.map(ModelSpec::title),
                        trial,
                        reason: model.is_none().then(|| "it needs a model; give one with --model".to_owned()),
                        ..EvalTest::default()
                    };
                    Attempt { pair, model, test }
                }));
            }
        }
        attempts
    }

    async fn ask_all(&self, context: &Context) {
        let attempts = self.attempts(context).into_iter().enumerate();
        let scratch = match Scratch::new(context.options.fixture.as_deref(), context.options.seed) {
            Ok(scratch) => scratch,
            Err(error) => {
                let errored = |test: EvalTest| test.ended(TestStatus::Errored, error.to_string());
                return attempts.for_each(|(position, attempt)| context.record(position, errored(attempt.test)));
            }
        };
        let fixture = &scratch.placeholders.fixture;
        let server = SharedServer::new(context, &self.target, fixture);
        let ask =
            async |(position, attempt)| context.record(position, self.ask(attempt, &server, fixture, context).await);
        context.side_by_side(attempts.map(ask)).await;
        server.close().await;
    }

    async fn ask(&self, attempt: Attempt<'_>, server: &SharedServer<'_>, fixture: &str, context: &Context) -> EvalTest {
        let Attempt { pair, model: Some(model), test } = attempt else { return attempt.test };
        let tools = match server.tools().await {
            Ok(tools) => tools,
            Err(reason) => return test.ended(TestStatus::Errored, reason),
        };
        // By its words and not its number, so that adding a question leaves the others' recordings good.
        let question = excerpt(&context.secrets.redact(&pair.question), 80);
        let file = self.path.file_name().unwrap_or_default().display();
        let assignment = Assignment {
            key: format!("{file}: {question} (trial {})", test.trial),
            model,
            system: Some(INSTRUCTIONS),
            prompt: &pair.question.replace(FIXTURE, fixture),
            tools: &tools,
            max_turns: MAX_TURNS,
            // The shared server times the call itself, apart from a restart.
            tool_timeout: Duration::MAX,
            time_limit: None,
            varying: vec![("fixture".to_owned(), fixture.to_owned())],
        };
        score(pair, &context.converse(assignment, &mut Vec::new()).await, test)
    }
}

fn score(pair: &Pair, conversation: &Conversation, test: EvalTest) -> EvalTest {
    let part = |tag: &str| last_element(&conversation.answer, tag);
    let shown = |tag: &str| part(tag).map(|text| conversation.shown(text));
    let test = EvalTest {
        answer: shown("response"),
        summary: shown("summary"),
        feedback: shown("feedback"),
        ..conversation.describe(test)
    };
    if let Ending::Provider(error) = &conversation.ending {
        return test.ended(TestStatus::Errored, error.to_string());
    }
    let quoted = |text: &str| excerpt(&conversation.shown(text), 200);
    let found = match (part("response"), conversation.ending.shortfall()) {
        (Some(response), _) => format!("got `{}`", quoted(response)),
        (None, Some(shortfall)) => format!("but {shortfall}"),
        (None, None) => "but the model wrote no <response>".to_owned(),
    };
    let detail = Some(format!("expected `{}`, {found}", quoted(&pair.answer)));
    let passed = part("response").is_some_and(|response| is_same_text(response, &pair.answer));
    test.judged(vec![EvalCheck { name: "answer".to_owned(), passed, detail }])
}

/// An accent may be saved as part of its letter or after it, and nobody can see which.
fn is_same_text(one: &str, other: &str) -> bool {
    one.nfc().eq(other.nfc())
}

/// The trimmed text of the last whole element with this tag, in any letter case.
fn last_element<'a>(text: &'a str, tag: &str) -> Option<&'a str> {
    let (lower, opening) = (text.to_ascii_lowercase(), format!("<{tag}>"));
    let closing = format!("</{tag}>");
    let start = lower[..lower.rfind(&closing)?].rfind(&opening)? + opening.len();
    let length = lower[start..].find(&closing)?;
    Some(text[start..start + length].trim())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_encoding_of_an_accent_may_differ() {
        assert!(is_same_text("café", "cafe\u{301}"));
        assert!(!is_same_text("café", "cafe") && !is_same_text("café", "Café") && !is_same_text("m²", "m2"));
    }

    #[test]
    fn the_last_whole_element_counts() {
        let response = |text| last_element(text, "response");
        assert_eq!(response("<response>a</response> in <response>: <Response>\n é </RESPONSE> <response>c"), Some("é"));
        assert_eq!(response("</response><response>a"), None);
    }
}
