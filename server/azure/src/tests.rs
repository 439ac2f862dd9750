use bytes::Bytes;
use http::HeaderMap;
use wasctl_fuzz::mutants;
use wasctl_objects::AccountId;
use wasctl_proto::Door;

use crate::call::Call;
use crate::fault::{Code, Outcome};
use crate::room::Room;
use crate::xml::Element;
use crate::{multipart, time};

const BATCH: &str = "--outer\r\nContent-Type: multipart/mixed; boundary=\"inner\"\r\n\r\n\
    --inner\r\nContent-ID: 1\r\n\r\nPUT http://h/home/t(RowKey='%C3%A9')?a=b+c HTTP/1.1\r\nIf-Match: *\r\n\r\n{}\r\n\
    --inner\r\n\r\nDELETE /home/t HTTP/1.1\r\nx-ms-date: Fri, 01 Jan 2027 00:00:00 GMT\r\n\r\n\
    --inner--\r\n--outer--\r\n";

fn requests(batch: &[u8]) -> Outcome<Vec<(String, Bytes)>> {
    let headers = HeaderMap::from_iter([(
        "content-type".try_into().unwrap(),
        "multipart/mixed; boundary=outer".try_into().unwrap(),
    )]);
    let mut found = Vec::new();
    for part in multipart::split(&headers, &Bytes::copy_from_slice(batch), 1)?[0].parts(2)?.unwrap_or_default() {
        let (head, body) = part.request()?;
        let call = Call::new(Door::Table, head)?;
        call.header("x-ms-date").and_then(time::parse_http).map(time::http);
        found.push((call.collection, body));
    }
    Ok(found)
}

#[test]
fn a_batch_reads_the_same_with_either_line_ending_and_never_in_part() {
    for batch in [BATCH.into(), BATCH.replace('\r', "")] {
        assert_eq!(
            requests(batch.as_bytes()).unwrap(),
            [("t(RowKey='é')".into(), "{}".into()), ("t".into(), "".into())]
        );
    }
    assert!((0..BATCH.len() - 2).all(|length| requests(&BATCH.as_bytes()[..length]).is_err()));
}

#[test]
fn damaged_bodies_are_read_or_are_the_clients_fault() {
    let document = "<?xml version=\"1.0\"?><a><b c='d'>&#13;&amp;<![CDATA[é]]></b><e/></a>";
    for mutant in mutants(5000, &[BATCH, document]) {
        let faults = [requests(&mutant).err(), Element::named(&mutant, "a").err()];
        assert!(faults.iter().flatten().all(|fault| fault.status == 400), "{faults:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn large_replies_that_are_not_taken_hold_up_only_their_like() {
    let call = |path| Call::new(Door::Table, http::Request::get(path).body(()).unwrap().into_parts().0).unwrap();
    let (room, home, query, mut unsent) = (Room::new(), AccountId(1), call("/home/t()"), Vec::new());
    let refusal = loop {
        match room.enter(home, &query).await {
            Ok(place) => unsent.push(place.until_sent(vec![0; 1 << 20].into())),
            Err(fault) => break fault,
        }
        assert!(unsent.len() < 100);
    };
    assert_eq!(refusal.code, Code::ServerBusy);
    assert!(room.enter(AccountId(2), &query).await.is_ok(), "another account finds a place");
    room.enter(home, &call("/home/t(PartitionKey='a',RowKey='b')")).await.unwrap();
    let batch = http::Request::post("/home/$batch").body(()).unwrap().into_parts().0;
    assert!(room.enter(home, &Call::new(Door::Table, batch).unwrap()).await.is_err(), "a small batch can hold a query");
    unsent.pop();
    room.enter(home, &query).await.unwrap();
}
