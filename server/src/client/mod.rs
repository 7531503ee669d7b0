//! A blocking client, over HTTP.
