//! AWS Signature Version 4, for a POST.

use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use jiff::Timestamp;
use ring::{digest, hmac};
use url::{Position, Url};

use super::api::Credentials;
use super::http::Headers;
use super::settings::segment;
use crate::evals::model::ProviderError;
use crate::util::text::hex;

pub struct Signer {
    pub key_id: String,
    pub secret: String,
    pub session: Option<String>,
    pub region: String,
    pub service: &'static str,
}

impl Signer {
    fn sign(&self, url: &Url, body: &str, now: Timestamp) -> Headers {
        let time = now.strftime("%Y%m%dT%H%M%SZ").to_string();
        let mut headers =
            vec![("host", url[Position::BeforeHost..Position::AfterPort].to_owned()), ("x-amz-date", time.clone())];
        headers.extend(self.session.clone().map(|token| ("x-amz-security-token", token)));
        let names = headers.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(";");
        let lines: String = headers.iter().map(|(name, value)| format!("{name}:{value}\n")).collect();
        // The path is encoded a second time.
        let path = url.path().split('/').map(segment).collect::<Vec<_>>().join("/");
        let mut query: Vec<_> = url.query_pairs().map(|(name, value)| [segment(&name), segment(&value)]).collect();
        query.sort();
        let query = query.iter().map(|pair| pair.join("=")).collect::<Vec<_>>().join("&");
        let request = format!("POST\n{path}\n{query}\n{lines}\n{names}\n{}", hash(body));
        let scope = format!("{}/{}/{}/aws4_request", now.strftime("%Y%m%d"), self.region, self.service);
        let statement = format!("AWS4-HMAC-SHA256\n{time}\n{scope}\n{}", hash(&request));
        let steps = scope.split('/').chain([statement.as_str()]);
        let signature = hex(&steps.fold(format!("AWS4{}", self.secret).into_bytes(), |key, step| {
            hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &key), step.as_bytes()).as_ref().to_vec()
        }));
        let key_id = &self.key_id;
        let proof =
            format!("AWS4-HMAC-SHA256 Credential={key_id}/{scope}, SignedHeaders={names}, Signature={signature}");
        // The client sends the host itself.
        headers.into_iter().skip(1).chain([("authorization", proof)]).collect()
    }
}

impl Credentials for Signer {
    fn headers<'a>(&'a self, url: &'a Url, body: &'a str) -> LocalBoxFuture<'a, Result<Headers, ProviderError>> {
        async { Ok(self.sign(url, body, Timestamp::now())) }.boxed_local()
    }
}

fn hash(text: &str) -> String {
    hex(digest::digest(&digest::SHA256, text.as_bytes()).as_ref())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn proof(url: &str, body: &str, session: Option<&str>) -> String {
        let signer = Signer {
            key_id: "AKIDEXAMPLE".into(),
            secret: "wJalrXUtnFEMI/K7MDENG+bPxRfiCYEXAMPLEKEY".into(),
            session: session.map(str::to_owned),
            region: "us-east-1".into(),
            service: "service",
        };
        signer.sign(&url.parse().unwrap(), body, "2015-08-30T12:36:00Z".parse().unwrap()).pop().unwrap().1
    }

    #[test]
    fn post_vanilla_of_the_published_suite_matches() {
        assert_eq!(
            proof("https://example.amazonaws.com/", "", None),
            "AWS4-HMAC-SHA256 Credential=AKIDEXAMPLE/20150830/us-east-1/service/aws4_request, \
             SignedHeaders=host;x-amz-date, Signature=5da7c1a2acd57cee7505fc6676e4e544621c30862966e37dddb68e92efbe5d6b"
        );
    }

    #[test]
    fn an_encoded_path_a_body_and_a_session_sign_as_in_botocore() {
        let proof =
            proof("https://example.amazonaws.com:8443/model/a.b-v1%3A0/converse?b=1&a=2", "{}", Some("session"));
        assert!(proof.ends_with("eda0716104baf28375d265e143490e76448766e92211d55219cfc714ef886608"), "{proof}");
    }
}
