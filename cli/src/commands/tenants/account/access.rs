//! `account env` and `blob share`: what other programs need to reach a stamp's HTTP doors.

use std::time::Duration;

use wasctl_proto::api::Hello;
use wasctl_proto::front::Client;
use wasctl_proto::net::is_loopback;
use wasctl_proto::{Address, Door, ErrorKind, Result, Secret};

use crate::input;
use crate::output::{Output, Record, note, warn};
use crate::session::{PATIENCE, Session, Stamp, no_node};

const DEFAULT_REGION: &str = "us-east-1";
/// Where the AWS tools, Python's requests, Go and OpenSSL, and Node.js look for an authority to trust.
const AUTHORITY_VARIABLES: [&str; 4] = ["AWS_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"];
const SECONDARY: &str = "-secondary";
const ANSWER_LIMIT: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
pub(crate) struct Through {
    /// The node that clients are to reach: its name, or its HOST:PORT (default: the first that answers)
    #[arg(long, value_name = "NODE")]
    node: Option<String>,
    /// The name by which they reach it, if it has your own certificate for one (see --tls-certificate of a new node)
    #[arg(long, value_name = "NAME", value_parser = input::domain)]
    host: Option<String>,
    /// Point clients at a secondary, which Azure's clients can read even while the primary is lost
    #[arg(long)]
    secondary: bool,
    /// Use this named key of the account, and not the one that is held here
    #[arg(long = "key", value_name = "KEY")]
    named_key: Option<String>,
}

/// How clients reach an account.
struct Way {
    stamp: Stamp,
    node: Address,
    /// One that the stamp has just accepted.
    key: Secret,
    /// The file with the stamp's authority, if they have to trust that.
    authority: Option<String>,
}

impl Through {
    async fn find(self, session: &Session, account: &str) -> Result<Way> {
        let stamp = session.stamp_of(account)?;
        let held = stamp.key_of(account).await?;
        let key = match &self.named_key {
            Some(name) => super::keys::named(&stamp, account, name).await?,
            None => held,
        };
        let client = match self.secondary {
            true => stamp.secondary(account, &key, None, PATIENCE).await?,
            false => stamp.refreshed()?.account(account).await?,
        };
        let is_known = |node: &Address| serving(&client).contains(node) || stamp.profile.endpoints.contains(node);
        let node = match self.node {
            Some(address) if is_known(&Address::new(&address)) => Address::new(address),
            Some(name) => {
                let mut holding = stamp.joined();
                holding.retain(|other| client.learnt().is_some_and(|learnt| other.profile.is_of(&learnt)));
                let node = holding
                    .first()
                    .unwrap_or(&stamp)
                    .nodes()
                    .await?
                    .into_iter()
                    .find(|node| node.name == name || node.address == name);
                Address::new(node.ok_or_else(|| no_node(&name))?.address)
            }
            None => first_to_answer(&client).await?,
        };
        let (node, authority) = match (self.host, node.host_and_port().filter(|_| !is_loopback(&node))) {
            (Some(_), None) => {
                return Err(ErrorKind::Invalid.because("a node on loopback has no other name; leave out --host"));
            }
            (None, None) => (node.clone(), None),
            (Some(host), Some((own, port))) if !host.eq_ignore_ascii_case(own) => {
                (Address::new(format!("{host}:{port}")), None)
            }
            _ => (node.clone(), Some(stamp.save_authority(None)?.display().to_string())),
        };
        Ok(Way { stamp, node, key, authority })
    }

    pub(super) async fn environment(self, session: &Session, account: &str) -> Result<Output> {
        let (is_secondary, is_renamed) = (self.secondary, self.host.is_some());
        let Way { stamp, node, key, authority } = self.find(session, account).await?;
        let protocol = if is_loopback(&node) { "http" } else { "https" };
        let mut connection =
            format!("DefaultEndpointsProtocol={protocol};AccountName={account};AccountKey={}", key.expose());
        let secondary = match is_secondary {
            true => None,
            // Any node passes requests on, and only this one is known to have a certificate for that name.
            false => secondary_node(&stamp, account, &key).await.map(|own| if is_renamed { node.clone() } else { own }),
        };
        for door in [Door::Blob, Door::Queue, Door::Table] {
            let suffix = if is_secondary { SECONDARY } else { "" };
            connection += &format!(";{door:?}Endpoint={}/{account}{suffix}", door.url(&node)?);
            if let Some(node) = &secondary {
                connection += &format!(";{door:?}SecondaryEndpoint={}/{account}{SECONDARY}", door.url(node)?);
            }
        }
        let mut variables = vec![("AZURE_STORAGE_CONNECTION_STRING", connection)];
        if !is_secondary {
            variables.extend([
                ("AWS_ENDPOINT_URL", Door::S3.url(&node)?),
                ("AWS_ACCESS_KEY_ID", key.access_key_id(account)),
                ("AWS_SECRET_ACCESS_KEY", key.expose().into()),
                ("AWS_REGION", stamp.profile.region.clone().unwrap_or(DEFAULT_REGION.into())),
            ]);
        }
        if let Some(path) = authority {
            variables.extend(AUTHORITY_VARIABLES.map(|name| (name, path.clone())));
        }
        let lines = variables.iter().map(|(name, value)| format!("export {name}='{}'", value.replace('\'', r"'\''")));
        Ok(Output::lines(
            lines.collect(),
            variables.iter().fold(Record::new(), |all, (name, value)| all.with(*name, value)),
        ))
    }

    pub(crate) async fn share(
        self,
        session: &Session,
        [account, container, blob]: [&str; 3],
        lifetime: Duration,
    ) -> Result<Output> {
        let expiry = jiff::Timestamp::now().checked_add(lifetime).ok().filter(|_| !lifetime.is_zero());
        let expiry = expiry.ok_or_else(|| ErrorKind::Invalid.because("give --expires a time such as 90m or 30d"))?;
        let is_secondary = self.secondary;
        let Way { stamp, node, key, authority } = self.find(session, account).await?;
        if key.is_named() {
            stamp.client(account, &key, PATIENCE).container(container).await?;
        }
        let mut link = wasctl_azure::reading_link(account, &key, container, blob, expiry)?;
        if is_secondary {
            link.insert_str("/".len() + account.len(), SECONDARY);
        }
        let url = Door::Blob.url(&node)? + &link;
        if is_loopback(&node) {
            warn(format!(
                "stamp {} listens on loopback alone, so this link works only on this machine; see --listen in `wasctl up --help`",
                stamp.name
            ));
        } else if let Some(path) = authority {
            note(format!("Whoever follows this link has to trust the certificate in {path}."));
        }
        Ok(Output::said(&url, Record::new().with("url", &url).with("expires", expiry)))
    }
}

/// The nodes of the stamp that has just answered the client.
fn serving(client: &Client) -> Vec<Address> {
    client.learnt().map(|learnt| learnt.endpoints).unwrap_or_default()
}

/// In a fixed order, so that the answer stays the same for as long as that node runs.
async fn first_to_answer(client: &Client) -> Result<Address> {
    let nodes = serving(client);
    for node in &nodes {
        if client.call_at(node, Hello {}, ANSWER_LIMIT).await.is_ok() {
            return Ok(node.clone());
        }
    }
    // The stamp has just answered, so it is only slow.
    nodes.into_iter().next().ok_or_else(|| ErrorKind::Unavailable.because("no node of the stamp is known"))
}

/// A node of a secondary, if the account has one that answers.
async fn secondary_node(stamp: &Stamp, account: &str, key: &Secret) -> Option<Address> {
    let stamp = stamp.refreshed().ok().filter(|stamp| !stamp.others().is_empty())?;
    match stamp.secondary(account, key, None, 3 * ANSWER_LIMIT).await {
        Ok(client) => first_to_answer(&client).await.ok(),
        Err(error) if error.kind == ErrorKind::NotFound => None,
        Err(error) => {
            warn(format!("no secondary of {account} answers, so its addresses are left out: {error}"));
            None
        }
    }
}
