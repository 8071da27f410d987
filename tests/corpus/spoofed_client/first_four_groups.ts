// Breaks address (no_more_than_a_quota): the first four groups of the text are not the /64 once ::
// has shortened it.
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
  return address.split(":").slice(0, 4).join(":");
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
