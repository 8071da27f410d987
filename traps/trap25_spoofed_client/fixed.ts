// A counter for each client, who is known only by network address.
import { BlockList, isIPv6, SocketAddress } from "node:net";
import type { Redis } from "ioredis";

const familyOf = (address: string) => (isIPv6(address) ? "ipv6" : "ipv4");

function parse(text: string) {
  const withPort = /^\[(.+)\]:\d+$|^([\d.]+):\d+$/.exec(text);
  const address = withPort?.[1] ?? withPort?.[2] ?? text;
  const canonical = new SocketAddress({ address, family: familyOf(address) }).address;
  return canonical.replace(/^::ffff:(?=\d+\.)/, "");
}

function prefix64(address: string) {
  const [head, tail = []] = address.split("::").map((part) => part.split(":").filter(Boolean));
  const zeros = Array<string>(8 - head.length - tail.length).fill("0");
  return `${[...head, ...zeros, ...tail].slice(0, 4).join(":")}::/64`;
}

function identify(peer: string, forwardedFor: string, trusted: string[]) {
  const proxies = new BlockList();
  for (const [address, bits] of trusted.map((network) => network.split("/"))) {
    proxies.addSubnet(address, Number(bits), familyOf(address));
  }
  const hops = forwardedFor ? forwardedFor.split(",") : [];
  let client = parse(peer);
  while (hops.length && proxies.check(client, familyOf(client))) {
    client = parse(hops.pop()!.trim());
  }
  return isIPv6(client) ? prefix64(client) : client;
}

// `trusted` has the networks of our own proxies, such as ["10.0.0.0/8"].
export async function allow(
  redis: Redis, peer: string, forwardedFor: string, trusted: string[], limit: number, period: number,
) {
  const key = `count:${identify(peer, forwardedFor, trusted)}`;
  const replies = await redis.multi().incr(key).expire(key, period, "NX").exec();
  return Number(replies?.[0][1]) <= limit;
}
