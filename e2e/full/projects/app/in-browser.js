"use client";
import { useEffect, useState } from "react";
import { lookupsInPage } from "../lookups.js";

export default function InBrowser() {
  const [text, setText] = useState("");
  useEffect(() => void lookupsInPage().then(setText), []);
  return <output>{text}</output>;
}
