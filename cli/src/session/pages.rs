//! Admin calls whose answers come a page at a time.

use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use wasctl_proto::admin::{AdminCall, AdminClient};
use wasctl_proto::{Error, Result};

/// All the items. `after` makes the call for the page that follows an item, and an empty page is the last.
pub(crate) fn pages<C: AdminCall + Send + 'static, T: Send + 'static>(
    admin: AdminClient,
    after: impl Fn(Option<&T>) -> C + Send + 'static,
    items: fn(C::Answer) -> Vec<T>,
) -> BoxStream<'static, Result<T>> {
    let pages = stream::try_unfold((after(None), admin, after), move |(call, admin, after)| async move {
        let page = items(admin.call(call).await?);
        let next = page.last().map(|last| after(Some(last)));
        Ok::<_, Error>(next.map(|next| (stream::iter(page).map(Ok::<T, Error>), (next, admin, after))))
    });
    pages.try_flatten().boxed()
}
