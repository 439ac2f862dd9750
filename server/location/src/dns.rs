//! Answers DNS questions about `ACCOUNT.SERVICE.DOMAIN` and `ACCOUNT-secondary.SERVICE.DOMAIN`.

use std::net::IpAddr;

use hickory_proto::op::{Edns, Message, MessageType, Metadata, OpCode, Query, ResponseCode};
use hickory_proto::rr::rdata::{CNAME, SOA, SRV, TXT};
use hickory_proto::rr::{DNSClass, Name, RData, Record, RecordType};
use wasctl_proto::{Address, Door, ErrorKind, Result};

/// Short, so that clients follow a failover. One that comes to the old stamp meanwhile is sent on.
const TTL_SECONDS: u32 = 5;
const MOST_NODES: usize = 8;
/// Fits in a packet on any path.
const MOST_DATAGRAM_BYTES: u16 = 1232;
/// `10-0-0-1.node.DOMAIN` stands for an address where DNS wants a name.
const NODE_LABEL: &str = "node";

/// The names under one domain.
pub struct Zone(Name);

/// What a question needs looked up.
#[derive(Debug, PartialEq, Eq)]
pub struct Subject {
    pub account: String,
    pub secondary: bool,
}

/// A stamp, and those of its nodes that clients should try.
pub struct Found {
    pub stamp: String,
    pub nodes: Vec<Address>,
}

enum Meaning {
    Foreign,
    Unknown,
    /// The domain itself, or a service's label under it.
    Branch,
    Node(IpAddr),
    Account(Subject, Door),
}

impl Zone {
    pub fn new(domain: &str) -> Result<Self> {
        let name = Name::from_ascii(format!("{domain}."));
        name.map(Self).map_err(|error| ErrorKind::Invalid.because(error).context(format_args!("the domain {domain}")))
    }

    /// None for what deserves no reply. `look_up` fails with `NotFound` where there is no such account or secondary.
    pub async fn answer<F>(
        &self,
        packet: &[u8],
        is_datagram: bool,
        look_up: impl FnOnce(Subject) -> F,
    ) -> Option<Vec<u8>>
    where
        F: Future<Output = Result<Found>>,
    {
        let request = Message::from_vec(packet).ok().filter(|it| it.metadata.message_type == MessageType::Query)?;
        let mut reply = Message::response(request.metadata.id, request.metadata.op_code);
        reply.metadata = Metadata::response_from_request(&request.metadata);
        if request.edns.is_some() {
            let mut edns = Edns::new();
            edns.set_max_payload(MOST_DATAGRAM_BYTES);
            reply.set_edns(edns);
        }
        reply.metadata.response_code = match &request.queries[..] {
            _ if request.metadata.op_code != OpCode::Query => ResponseCode::NotImp,
            _ if request.version() > 0 => ResponseCode::BADVERS,
            [query] => {
                reply.add_query(query.clone());
                self.resolve(query, &mut reply, look_up).await
            }
            _ => ResponseCode::FormErr,
        };
        let whole = reply.to_vec().ok()?;
        let fits = !is_datagram || whole.len() <= request.max_payload().min(MOST_DATAGRAM_BYTES).into();
        if fits { Some(whole) } else { reply.truncate().to_vec().ok() }
    }

    async fn resolve<F>(&self, query: &Query, reply: &mut Message, look_up: impl FnOnce(Subject) -> F) -> ResponseCode
    where
        F: Future<Output = Result<Found>>,
    {
        let records = match self.meaning(query) {
            Meaning::Foreign => return ResponseCode::Refused,
            Meaning::Unknown => None,
            Meaning::Branch => Some(Vec::from_iter((query.name == self.0).then(|| self.origin()))),
            Meaning::Node(ip) => Some(vec![address_record(ip)]),
            Meaning::Account(subject, door) => match look_up(subject).await {
                Ok(found) => Some(self.records(&found, door, query.query_type)),
                Err(error) if error.kind == ErrorKind::NotFound => None,
                Err(_) => return ResponseCode::ServFail,
            },
        };
        let code = if records.is_some() { ResponseCode::NoError } else { ResponseCode::NXDomain };
        let is_wanted = |data: &RData| {
            query.query_type == RecordType::ANY || [query.query_type, RecordType::CNAME].contains(&data.record_type())
        };
        for data in records.into_iter().flatten().filter(is_wanted) {
            reply.add_answer(Record::from_rdata(query.name.clone(), TTL_SECONDS, data));
        }
        if reply.answers.is_empty() {
            reply.add_authority(Record::from_rdata(self.0.clone(), TTL_SECONDS, self.origin()));
        }
        reply.metadata.authoritative = true;
        code
    }

    fn meaning(&self, query: &Query) -> Meaning {
        if query.query_class != DNSClass::IN || !self.0.zone_of(&query.name) {
            return Meaning::Foreign;
        }
        let own = query.name.iter().take(query.name.iter().count() - self.0.iter().count());
        let labels: Vec<_> = own.map(|label| String::from_utf8_lossy(label).to_ascii_lowercase()).collect();
        let door = |label: &str| Door::ALL.into_iter().find(|door| door.label() == label);
        match &labels[..] {
            [] => Meaning::Branch,
            [service] if service == NODE_LABEL || door(service).is_some() => Meaning::Branch,
            [ip, service] if service == NODE_LABEL => [".", ":"]
                .iter()
                .find_map(|mark| ip.replace('-', mark).parse().ok())
                .map_or(Meaning::Unknown, Meaning::Node),
            [name, service] => door(service).map_or(Meaning::Unknown, |door| {
                let (account, secondary) =
                    name.strip_suffix("-secondary").map_or((&name[..], false), |name| (name, true));
                Meaning::Account(Subject { account: account.into(), secondary }, door)
            }),
            _ => Meaning::Unknown,
        }
    }

    fn origin(&self) -> RData {
        RData::SOA(SOA::new(self.0.clone(), self.0.clone(), 1, 3600, 600, 86_400, TTL_SECONDS))
    }

    /// Stamps on one host differ only in their ports, which SRV gives, and in their names, which TXT does.
    fn records(&self, found: &Found, door: Door, wanted: RecordType) -> Vec<RData> {
        let (mut addresses, mut services, mut alias) = (Vec::new(), Vec::new(), None);
        for (host, port) in found.nodes.iter().take(MOST_NODES).filter_map(Address::host_and_port) {
            let ip = host.trim_matches(['[', ']']).parse::<IpAddr>().ok();
            let name =
                ip.map_or_else(|| format!("{host}."), |ip| format!("{}.{NODE_LABEL}.{}", node_label(ip), self.0));
            let (Ok(name), Ok(port)) = (Name::from_ascii(name), door.port(port)) else { continue };
            match ip.map(address_record) {
                Some(address) if !addresses.contains(&address) => addresses.push(address),
                Some(_) => {}
                None => alias = alias.or(Some(RData::CNAME(CNAME(name.clone())))),
            }
            services.push(RData::SRV(SRV::new(0, 1, port, name)));
        }
        match alias.filter(|_| addresses.is_empty() && ![RecordType::SRV, RecordType::TXT].contains(&wanted)) {
            Some(alias) => vec![alias],
            None => {
                let text = TXT::try_new([format!("stamp={}", found.stamp).into_bytes()].into_iter());
                addresses.into_iter().chain(services).chain(text.ok().map(RData::TXT)).collect()
            }
        }
    }
}

fn node_label(ip: IpAddr) -> String {
    match ip {
        IpAddr::V4(ip) => ip.to_string().replace('.', "-"),
        IpAddr::V6(ip) => ip.segments().map(|segment| format!("{segment:x}")).join("-"),
    }
}

fn address_record(ip: IpAddr) -> RData {
    match ip {
        IpAddr::V4(ip) => RData::A(ip.into()),
        IpAddr::V6(ip) => RData::AAAA(ip.into()),
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    fn answer(packet: &[u8]) -> Option<Message> {
        let look_up = async |subject: Subject| {
            let (stamp, nodes) = match (subject.account.as_str(), subject.secondary) {
                ("home", false) => ("east", vec!["10.0.0.1:7400", "[fd00::2]:7500"]),
                ("home", true) => ("west", vec!["one.example.net:7400"]),
                ("vague", _) => return Err(ErrorKind::Unavailable.because("no chart")),
                _ => return Err(ErrorKind::NotFound.because("no account")),
            };
            Ok(Found { stamp: stamp.into(), nodes: nodes.into_iter().map(Address::new).collect() })
        };
        let reply = Zone::new("was.test").unwrap().answer(packet, true, look_up).now_or_never().unwrap();
        reply.map(|reply| Message::from_vec(&reply).unwrap())
    }

    fn question(name: &str, kind: RecordType) -> Vec<u8> {
        let mut message = Message::new(7, MessageType::Query, OpCode::Query);
        message.add_query(Query::query(Name::from_ascii(name).unwrap(), kind));
        message.to_vec().unwrap()
    }

    fn ask(name: &str, kind: RecordType) -> (ResponseCode, String) {
        let reply = answer(&question(name, kind)).unwrap();
        let data: Vec<_> = reply.answers.iter().map(|record| record.data.to_string()).collect();
        (reply.metadata.response_code, data.join(", "))
    }

    #[test]
    fn an_account_resolves_to_its_stamp() {
        assert_eq!(ask("HOME.Blob.was.test.", RecordType::A).1, "10.0.0.1");
        assert_eq!(ask("home.queue.was.test.", RecordType::AAAA).1, "fd00::2");
        assert_eq!(ask("home.table.was.test.", RecordType::TXT).1, "stamp=east");
        assert!(ask("home.blob.was.test.", RecordType::SRV).1.starts_with("0 1 7402 10-0-0-1.node.was.test., "));
        assert_eq!(ask("fd00-0-0-0-0-0-0-2.node.was.test.", RecordType::AAAA).1, "fd00::2");
        assert_eq!(ask("home-secondary.blob.was.test.", RecordType::A).1, "one.example.net.");
    }

    #[test]
    fn other_names_are_denied_or_refused_and_noise_gets_no_reply() {
        let names =
            ["lost.blob.was.test.", "home.ftp.was.test.", "blob.was.test.", "vague.blob.was.test.", "example.org."];
        let codes = names.map(|name| ask(name, RecordType::A).0);
        use ResponseCode::{NXDomain, NoError, Refused, ServFail};
        assert_eq!(codes, [NXDomain, NXDomain, NoError, ServFail, Refused]);
        let packet = question("home.blob.was.test.", RecordType::A);
        assert!((0..packet.len()).all(|length| answer(&packet[..length]).is_none()));
        assert!(answer(&answer(&packet).unwrap().to_vec().unwrap()).is_none());
    }
}
