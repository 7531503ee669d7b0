//! Reads the exports of password managers.
