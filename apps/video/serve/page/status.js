// Shows what /health says, and plays each camera's HLS through Media Source Extensions.

const pause = (seconds) => new Promise((done) => setTimeout(done, 1000 * seconds));

// fetch refuses a relative address if the page's own has a password in it.
const address = (path) => new URL(path, location.origin + location.pathname);

async function get(path) {
  const reply = await fetch(address(path), { signal: AbortSignal.timeout(10000) });
  if (!reply.ok) throw new Error(`${path}: ${reply.status}`);
  return reply;
}

async function listSegments(name) {
  const segments = [];
  let header;
  for (const line of (await (await get(`${name}/live.m3u8`)).text()).split("\n")) {
    header = line.match(/^#EXT-X-MAP:URI="(.*)"/)?.[1] ?? header;
    if (line.endsWith(".m4s")) segments.push({ header, file: line });
  }
  return segments;
}

// From an MP4 header: H.264 states its profile and level there.
function mediaType(bytes) {
  const at = String.fromCharCode(...bytes.subarray(0, 4096)).indexOf("avcC");
  const hex = [...bytes.subarray(at + 5, at + 8)].map((byte) => byte.toString(16).padStart(2, "0"));
  return `video/mp4; codecs="${at < 0 ? "hvc1.1.6.L153.B0" : `avc1.${hex.join("")}`}"`;
}

const event = (target, name) =>
  new Promise((done) => target.addEventListener(name, done, { once: true }));

// Until the stream breaks off, or the page has fallen behind it.
async function playStretch(video, name) {
  const load = async (file) => new Uint8Array(await (await get(`${name}/${file}`)).arrayBuffer());
  let latest = (await listSegments(name)).at(-1);
  const header = await load(latest.header);
  const source = new MediaSource();
  URL.revokeObjectURL(video.src);
  video.src = URL.createObjectURL(source);
  await event(source, "sourceopen");
  const buffer = source.addSourceBuffer(mediaType(header));
  buffer.mode = "sequence";
  const append = (bytes) => {
    buffer.appendBuffer(bytes);
    return event(buffer, "updateend");
  };
  await append(header);
  await append(await load(latest.file));
  while (video.isConnected) {
    await pause(0.4);
    const segments = await listSegments(name);
    const at = segments.findIndex(({ file }) => file === latest.file);
    if (at < 0 || segments.at(-1).header !== latest.header) return;
    for (latest of segments.slice(at + 1)) await append(await load(latest.file));
    const end = buffer.buffered.end(buffer.buffered.length - 1);
    if (end - video.currentTime > 5) video.currentTime = end - 2;
    if (video.currentTime - buffer.buffered.start(0) > 30) {
      buffer.remove(0, video.currentTime - 10);
      await event(buffer, "updateend");
    }
  }
}

async function play(video, name) {
  // An iPhone has only its own player.
  if (!window.MediaSource) video.src = address(`${name}/live.m3u8`);
  while (window.MediaSource && video.isConnected)
    await playStretch(video, name).catch(() => pause(1));
}

const main = document.querySelector("main");
const sections = new Map();

function showCamera(name, camera) {
  if (!sections.has(name)) {
    const added = document.querySelector("template").content.firstElementChild.cloneNode(true);
    added.querySelector("h2").textContent = name;
    sections.set(name, main.appendChild(added));
    added.querySelector("video").muted = true;
    play(added.querySelector("video"), name);
  }
  const section = sections.get(name);
  section.classList.toggle("down", !camera.recording);
  section.querySelector(".state").textContent = camera.recording
    ? "Recording"
    : `Not recording: ${camera.problem}`;
  section.querySelector(".figures").textContent = [
    `Frames ${camera.frames}`,
    `dropped ${camera.dropped_frames}`,
    `outages ${camera.outages}`,
    `delay ${camera.delay_seconds.toFixed(1)} s`,
    `stored ${(camera.stored_bytes / 1e9).toFixed(2)} GB`,
    ...(camera.publishing === null ? [] : [camera.publishing ? "publishing" : "NOT publishing"]),
  ].join(", ");
}

function show(health) {
  const summary = document.querySelector("#summary");
  summary.classList.toggle("down", !health?.healthy);
  main.classList.toggle("unreachable", !health);
  if (!health) {
    summary.textContent = "The service does not answer";
    for (const state of main.querySelectorAll(".state")) state.textContent = "";
    return;
  }
  const cameras = new Map(Object.entries(health.cameras));
  const recording = [...cameras.values()].filter((camera) => camera.recording);
  summary.textContent = `${recording.length} of ${cameras.size} recording`;
  for (const [name, camera] of cameras) showCamera(name, camera);
  for (const [name, section] of sections) {
    if (cameras.has(name)) continue;
    section.remove();
    sections.delete(name);
  }
}

for (; ; await pause(1)) {
  const asked = fetch(address("health"), { signal: AbortSignal.timeout(5000) });
  show(await asked.then((reply) => reply.json()).catch(() => null));
}
