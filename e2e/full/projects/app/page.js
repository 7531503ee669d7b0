import { lookups } from "../lookups.js";
import InBrowser from "./in-browser.js";

export default async function Page({ searchParams }) {
  return (
    <>
      <p>{await lookups((await searchParams).url)}</p>
      <InBrowser />
    </>
  );
}
