use unasked::client::{Client, Error};

pub fn look_up(url: &str) -> Result<(bool, Option<String>), Error> {
    let client = Client::new(url)?;
    let breach = client.dataset("passwords")?.check_password("hunter2")?;
    let meaning = client.dataset("words")?.get("lattice")?;
    Ok((breach.is_some(), meaning.map(|value| String::from_utf8_lossy(&value.bytes).into())))
}
