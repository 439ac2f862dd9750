//! Pairs each call of `front_end.proto` with its answer.

use crate::api::front_request;
use crate::api::{self, Done};

/// A message that a front end takes, and what it answers.
pub trait Call: Send {
    type Answer: prost::Message + Default;
    /// Whether it needs a request id.
    const CHANGES: bool;

    fn into_request(self) -> front_request::Call;
}

macro_rules! calls {
    ($($call:ident -> $answer:ty, changes: $changes:literal;)*) => {
        impl front_request::Call {
            /// As the contract spells it.
            pub fn name(&self) -> &'static str {
                match self {
                    $(Self::$call(_) => stringify!($call),)*
                }
            }
        }
    $(
        impl Call for api::$call {
            type Answer = $answer;
            const CHANGES: bool = $changes;

            fn into_request(self) -> front_request::Call {
                front_request::Call::$call(self)
            }
        }
    )*};
}

calls! {
    Hello -> Done, changes: false;
    ListFrontEnds -> api::FrontEnds, changes: false;
    GetSpace -> api::Space, changes: false;
    GetOwnTerms -> api::AccountTerms, changes: false;

    CreateAccount -> api::Account, changes: true;
    GetAccount -> api::Account, changes: false;
    ListAccounts -> api::AccountPage, changes: false;
    DeleteAccount -> Done, changes: true;
    RotateAccountKey -> api::Account, changes: true;
    CreateAccountKey -> api::Account, changes: true;
    RevokeAccountKey -> api::Account, changes: true;

    BeginSession -> Done, changes: true;
    RenewSession -> api::SessionRenewed, changes: false;
    EndSession -> Done, changes: true;
    AwaitRecalls -> api::Recalls, changes: false;
    SetLock -> api::LockAnswer, changes: true;
    TestLock -> api::LockAnswer, changes: false;

    Walk -> api::Walked, changes: false;
    ViewDirectory -> api::DirectoryView, changes: false;
    ReadFile -> api::FileRead, changes: false;
    MapFile -> api::FileMap, changes: false;
    Upload -> api::Uploaded, changes: false;
    Change -> api::Changed, changes: true;

    FindBlob -> api::BlobFound, changes: false;
    PutBlob -> api::Inode, changes: true;
    DeleteBlob -> Done, changes: true;
    ListBlobs -> api::BlobPage, changes: false;
    GetRules -> api::ContainerRules, changes: false;
    SetRules -> api::ContainerRules, changes: true;
    FindVersion -> api::BlobVersion, changes: false;
    ListVersions -> api::VersionPage, changes: false;
    DeleteVersion -> Done, changes: true;

    CreateCollection -> Done, changes: true;
    GetCollection -> api::Collection, changes: false;
    ListCollections -> api::CollectionPage, changes: false;
    SetCollectionStatus -> Done, changes: true;
    DeleteCollection -> Done, changes: true;

    GetEntity -> api::EntityFound, changes: false;
    WriteEntities -> api::EntitiesWritten, changes: true;
    QueryEntities -> api::EntityPage, changes: false;
    ListTableDirectories -> api::TableDirectoryPage, changes: false;
    ChangeTableDirectory -> Done, changes: true;

    DescribeQueue -> api::QueueState, changes: false;
    SendMessages -> api::MessagesSent, changes: true;
    PeekMessages -> api::QueueMessages, changes: false;
    ReceiveMessages -> api::QueueMessages, changes: true;
    ReadMessages -> api::MessagePage, changes: false;
    UpdateMessage -> api::MessageClaim, changes: true;
    AcknowledgeMessage -> Done, changes: true;

    CreateSnapshot -> api::Snapshot, changes: true;
    ListSnapshots -> api::Snapshots, changes: false;
    DeleteSnapshot -> Done, changes: true;
    ScheduleSnapshots -> Done, changes: true;
    DestroyContainer -> Done, changes: true;

    GetUsage -> api::UsagePage, changes: false;
    GetBill -> api::BillPage, changes: false;
    ChangePlan -> Done, changes: true;
    ListPlans -> api::Plans, changes: false;
}
