// Where results come from: the server's API, or the data inside a report.

import { byId, h } from "./dom.js";
import { Report } from "./embedded.js";

const SILENCE_MS = 15_000; // The server sends something every five seconds.
const RETRY_MS = 1500;

const refusal = (message, status) => Object.assign(new Error(message), { status, isRefusal: true });

class Server {
  isReport = false;
  hasGroups = true;

  async request(method, path, body, signal) {
    const token = localStorage.getItem("token");
    const headers = token ? { authorization: `Bearer ${token}` } : {};
    if (body) headers["content-type"] = "application/json";
    const response = await fetch(`api/${path}`, { method, headers, signal, body: body && JSON.stringify(body) })
      .catch(() => Promise.reject(refusal("The server does not answer.")));
    if (response.ok) return response;
    const { error } = await response.json().catch(() => ({ error: `The server answered ${response.status}.` }));
    throw refusal(error, response.status);
  }

  async send(method, path, body) {
    const response = await this.request(method, path, body);
    return response.status === 204 ? null : response.json();
  }

  get(path, parameters = {}) {
    const query = new URLSearchParams(Object.entries(parameters).filter(([, value]) => value != null));
    return this.send("GET", query.size ? `${path}?${query}` : path);
  }

  overview = () => this.get("tasks");
  status = (task) => this.get(`tasks/${task}`);
  outline = (task, after) => this.get(`tasks/${task}/outline`, { after });
  window = (task, start) => this.get(`tasks/${task}/windows/${start}`);
  matches = (task, search) => this.get(`tasks/${task}/matches`, search);
  breakdown = (task, search) => this.get(`tasks/${task}/breakdown`, search);
  brief = (task, period) => this.get(`tasks/${task}/brief`, period);
  health = (task, offset) => this.get(`tasks/${task}/health`, { offset });

  /** Server-sent events, read with fetch because EventSource cannot send a token. */
  async follow(task, signal, onStatus, onProblem) {
    while (!signal.aborted) {
      const silence = new AbortController();
      let timer = setTimeout(() => silence.abort(), SILENCE_MS);
      try {
        const either = AbortSignal.any([signal, silence.signal]);
        const response = await this.request("GET", `tasks/${task}/live`, undefined, either);
        const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
        for (let rest = "", part; !(part = await reader.read()).done; ) {
          clearTimeout(timer);
          timer = setTimeout(() => silence.abort(), SILENCE_MS);
          const events = (rest + part.value).split("\n\n");
          rest = events.pop();
          const [, kind, data] = events.findLast((event) => event !== ":")?.match(/^event: (\w+)\ndata: (.*)$/s) ?? [];
          if (kind === "status") await onStatus(JSON.parse(data));
          if (kind === "problem") onProblem(new Error(JSON.parse(data).error));
        }
        throw new Error();
      } catch (error) {
        if (!signal.aborted) onProblem(error.status ? error : new Error("The server does not answer."));
      }
      clearTimeout(timer);
      await new Promise((resume) => setTimeout(resume, RETRY_MS));
    }
  }

  async download(task, file, path = `export/${file}`) {
    const response = await this.request("GET", `tasks/${task}/${path}`);
    const href = URL.createObjectURL(await response.blob());
    h("a", { href, download: `${task}-${file}` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }
}

export const source = byId("results") ? new Report(JSON.parse(byId("results").textContent)) : new Server();
