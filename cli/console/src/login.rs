//! Who may see the pages. Other users of the machine can reach the port, and any web site can make the browser do so.
//!
//! A link works once, and is exchanged for a cookie. Browsers send a host's cookies to all of its ports, so the
//! cookie is bound to a random path, which the owner of another port cannot name.

use http::HeaderMap;
use http::header::{COOKIE, HOST};
use tokio::sync::watch;
use wasctl_proto::Secret;

const COOKIE_NAME: &str = "wasctl-console";

pub(crate) struct Login {
    /// Every page lies under it. It starts and ends with a slash.
    pub(crate) base: String,
    session: Secret,
    pub(crate) ticket: watch::Sender<Secret>,
}

impl Login {
    pub(crate) fn new() -> Self {
        Self {
            base: format!("/{:024x}/", rand::random::<u128>() >> 32),
            session: draw(),
            ticket: watch::Sender::new(draw()),
        }
    }

    /// Yields the cookie to set, and replaces the ticket.
    pub(crate) fn redeem(&self, shown: &str) -> Option<String> {
        let is_good = self.ticket.send_if_modified(|ticket| {
            let is_good = *ticket == Secret::new(shown);
            if is_good {
                *ticket = draw();
            }
            is_good
        });
        // Under `Strict` it would not be sent after a link from a file, and no request changes anything.
        is_good.then(|| format!("{COOKIE_NAME}={}; Path={}; HttpOnly; SameSite=Lax", self.session.expose(), self.base))
    }

    pub(crate) fn admits(&self, headers: &HeaderMap) -> bool {
        let cookies = headers.get_all(COOKIE).iter().filter_map(|line| line.to_str().ok());
        let mut cookies = cookies.flat_map(|line| line.split(';')).filter_map(|cookie| cookie.trim().split_once('='));
        cookies.any(|(name, value)| name == COOKIE_NAME && Secret::new(value) == self.session)
    }
}

fn draw() -> Secret {
    Secret::from_random(rand::random())
}

/// A site can point its own name at loopback. The port may be any, as it is behind `ssh -L`.
pub(crate) fn is_for_loopback(headers: &HeaderMap) -> bool {
    let authority = headers.get(HOST).and_then(|host| http::uri::Authority::try_from(host.as_bytes()).ok());
    authority.is_some_and(|authority| ["127.0.0.1", "localhost", "[::1]"].contains(&authority.host()))
}
