//! One line of text that carries a stamp's whereabouts and a key to another machine.

use std::io::{self, IsTerminal};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde::{Deserialize, Serialize};
use wasctl_proto::{Address, ErrorKind, Result, Secret};

use crate::home::Profile;
use crate::{input, output};

const PREFIX: &str = "wasctl1.";
const MOST_BYTES: u64 = 64 << 10;

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Token {
    pub(crate) stamp: String,
    pub(crate) region: Option<String>,
    pub(crate) endpoints: Vec<Address>,
    pub(crate) authority: String,
    pub(crate) grant: Grant,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Grant {
    Account { name: String, key: Secret },
    Join(Secret),
}

impl Token {
    pub(crate) fn encode(&self) -> Result<String> {
        let mut bytes = wasctl_proto::encode(self)?.to_vec();
        bytes.extend(crc32c::crc32c(&bytes).to_le_bytes());
        Ok(format!("{PREFIX}{}", URL_SAFE_NO_PAD.encode(bytes)))
    }

    /// What its holder knows of the stamp. A key to join with stands in for the admin's.
    pub(crate) fn profile(&self) -> Profile {
        let (endpoints, region, authority) = (self.endpoints.clone(), self.region.clone(), self.authority.clone());
        let profile = Profile { endpoints, region, authority, ..Profile::default() };
        match &self.grant {
            Grant::Account { name, key } => Profile { accounts: [(name.clone(), key.clone())].into(), ..profile },
            Grant::Join(key) => Profile { admin_key: Some(key.clone()), ..profile },
        }
    }

    /// A token never goes in an argument, where other users could see it.
    pub(crate) fn from_standard_input(maker: &str) -> Result<Self> {
        let mut text = String::new();
        if io::stdin().is_terminal() {
            output::note(format!("Paste the token that `{maker}` printed:"));
            io::stdin().read_line(&mut text)?;
        } else {
            text = input::text(io::stdin(), MOST_BYTES, "the token")?;
        }
        Self::decode(&text)
            .map_err(|cause| ErrorKind::Invalid.because(format_args!("{cause}; pass on all that `{maker}` prints")))
    }

    /// Mail and terminals break long lines and people add quotes, so those do not count.
    fn decode(text: &str) -> Result<Self, &'static str> {
        let text: String = text.chars().filter(|c| !c.is_whitespace() && !"\"'`".contains(*c)).collect();
        let body = text.strip_prefix(PREFIX).ok_or("standard input does not hold a token")?;
        let read = || {
            let bytes = URL_SAFE_NO_PAD.decode(body).ok()?;
            let (content, checksum) = bytes.split_last_chunk()?;
            let token: Self =
                wasctl_proto::decode(content).ok().filter(|_| crc32c::crc32c(content).to_le_bytes() == *checksum)?;
            input::name(&token.stamp).is_ok().then_some(token)
        };
        read().ok_or("the token is cut short or changed")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn token(stamp: &str) -> Token {
        let (endpoints, grant) = (vec![Address::new("10.0.0.1:7400")], Grant::Join(Secret::new("key")));
        Token { stamp: stamp.into(), region: None, endpoints, authority: "pem".into(), grant }
    }

    #[test]
    fn a_token_survives_mail_but_not_damage() {
        let text = token("prod").encode().unwrap();
        assert_eq!(Token::decode(&format!(" \"{}\r\n {}\"\r\n", &text[..20], &text[20..])), Ok(token("prod")));
        assert!((0..text.len()).all(|length| Token::decode(&text[..length]).is_err()));
        assert!(Token::decode(&token("../prod").encode().unwrap()).is_err());
    }

    #[test]
    fn a_fuzzed_token_is_refused_or_unchanged() {
        for input in wasctl_fuzz::mutants(2000, &[token("prod").encode().unwrap()]) {
            assert!(Token::decode(&input.text()).ok().is_none_or(|read| read == token("prod")));
        }
    }
}
