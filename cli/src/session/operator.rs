//! Tells a stamp's audit trail who is at work.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use wasctl_proto::api::Operator;
use wasctl_proto::{Address, Message, Network, Result, Service};

struct Signing {
    network: Arc<dyn Network>,
    signature: Message,
}

/// Has each call state this process's user and host.
pub(crate) fn signing(network: Arc<dyn Network>) -> Arc<dyn Network> {
    let named = |variable| std::env::var(variable).ok().filter(|name| !name.is_empty());
    let user = ["SUDO_USER", "USER", "LOGNAME"].into_iter().find_map(named);
    let user = user.unwrap_or_else(|| format!("uid-{}", rustix::process::getuid().as_raw()));
    let host = std::fs::read_to_string("/proc/sys/kernel/hostname").unwrap_or_default();
    let operator = Some(format!("{user}@{}", host.trim()));
    Arc::new(Signing { network, signature: Message::from_proto(&Operator { operator }) })
}

#[async_trait]
impl Network for Signing {
    async fn call(&self, to: &Address, service: Service, mut request: Message, limit: Duration) -> Result<Message> {
        if matches!(service, Service::Admin | Service::FrontEnd) {
            request.head = [&request.head[..], &self.signature.head].concat().into();
        }
        self.network.call(to, service, request, limit).await
    }
}
