// A game server's loop in C++17. It moves a herd in bulk, ticks on two threads and sends packets
// over a lossy link. A network thread acknowledges them through the inbox.

#include <worldcell.h>

#include <cmath>
#include <future>
#include <iostream>
#include <memory>
#include <set>
#include <stdexcept>
#include <vector>

namespace {

// Throws on an error, and tells WC_OK from WC_NONE.
bool check(wc_status status) {
    if (status < 0) {
        throw std::runtime_error(wc_last_error());
    }
    return status == WC_OK;
}

template <class T> using Owned = std::unique_ptr<T, wc_status (*)(T *)>;

template <class T, class Make, class... Arguments>
Owned<T> make(wc_status (*free)(T *), Make create, Arguments... arguments) {
    T *object = nullptr;
    check(create(arguments..., &object));
    return {object, free};
}

template <class T> T defaults(wc_status (*init)(T *, size_t)) {
    T settings;
    check(init(&settings, sizeof settings));
    return settings;
}

// What goes over the wire. A real one would carry each entity's state as well as its key.
struct Datagram {
    wc_witness_id witness;
    uint64_t number;
    std::vector<uint64_t> leaves, enters;
};

struct Client {
    wc_witness_id witness;
    std::set<uint64_t> known;
};

class Server {
public:
    Server(size_t entities, size_t players) : ids_(entities), xs_(entities), ys_(entities) {
        place(0);
        for (size_t i = 0; i < entities; i++) {
            auto entity = defaults(wc_entity_init);
            entity.has_key = true;
            entity.key = i;
            entity.x = xs_[i];
            entity.y = ys_[i];
            check(wc_world_spawn(world_.get(), &entity, &ids_[i]));
        }
        clients_.resize(players);
        for (size_t i = 0; i < players; i++) {
            auto witness = defaults(wc_witness_init);
            witness.entity = ids_[i * (entities / players)];
            witness.radius = 60;
            witness.delivery = WC_DELIVERY_ACKNOWLEDGED;
            check(wc_world_add_witness(world_.get(), &witness, &clients_[i].witness));
        }
    }

    void move_herd(int tick) {
        place(0.01f * static_cast<float>(tick));
        check(
            wc_world_set_positions(world_.get(), ids_.data(), xs_.data(), ys_.data(), ids_.size()));
    }

    wc_tick_stats tick(uint64_t now_ns) {
        check(wc_world_tick(world_.get(), now_ns, output_.get()));
        wc_tick_stats stats;
        check(wc_tick_output_stats(output_.get(), &stats, sizeof stats));
        auto datagrams = serialize(stats);
        // A server would not wait here: the inbox takes calls even during a tick.
        std::async(std::launch::async, [&] { carry(datagrams); }).get();
        return stats;
    }

    // Whether every client knows exactly the entities that the server has in its view.
    bool clients_agree() const {
        std::vector<wc_entity_id> view(ids_.size());
        for (const Client &client : clients_) {
            size_t count;
            check(wc_world_view(world_.get(), client.witness, view.data(), view.size(), &count));
            std::set<uint64_t> keys;
            for (size_t i = 0; i < count; i++) {
                uint64_t key;
                check(wc_world_key(world_.get(), view[i], &key));
                keys.insert(key);
            }
            if (keys != client.known) {
                return false;
            }
        }
        return true;
    }

private:
    static Owned<wc_world> make_world() {
        auto executor = make(wc_executor_free, wc_executor_with_threads, size_t{2});
        auto config = defaults(wc_config_init);
        config.executor = executor.get();
        config.ack_timeout_ticks = 4;
        return make(wc_world_free, wc_world_new, &config);
    }

    // The herd circles the origin, its inner rings faster than its outer ones.
    void place(float time) {
        for (size_t i = 0; i < ids_.size(); i++) {
            const float radius = 10 * std::sqrt(static_cast<float>(i + 1));
            const float angle = 2.4f * static_cast<float>(i) + time * 200 / radius;
            xs_[i] = radius * std::cos(angle);
            ys_[i] = radius * std::sin(angle);
        }
    }

    // Two calls fetch the whole tick: one for the packets, and one for all their items.
    std::vector<Datagram> serialize(const wc_tick_stats &stats) {
        size_t count;
        packets_.resize(stats.packets);
        check(wc_tick_output_packets(output_.get(), packets_.data(), sizeof(wc_packet),
                                     packets_.size(), &count));
        keys_.resize(stats.leaves + stats.enters + stats.updates);
        auto items = defaults(wc_items_init);
        items.keys = keys_.data();
        items.capacity = keys_.size();
        check(wc_tick_output_items(output_.get(), 0, packets_.size(), &items, &count));

        std::vector<Datagram> datagrams;
        const uint64_t *leaves = keys_.data();
        for (const wc_packet &packet : packets_) {
            const uint64_t *enters = leaves + packet.leaves;
            const uint64_t *updates = enters + packet.enters;
            datagrams.push_back(
                {packet.witness, packet.number, {leaves, enters}, {enters, updates}});
            leaves = updates + packet.updates;
        }
        return datagrams;
    }

    // The link and the clients. Every seventh datagram is lost, and nobody is told.
    void carry(const std::vector<Datagram> &datagrams) {
        for (const Datagram &datagram : datagrams) {
            if (++carried_ % 7 == 0) {
                continue;
            }
            Client &client = clients_.at(static_cast<uint32_t>(datagram.witness));
            for (uint64_t key : datagram.leaves) {
                client.known.erase(key);
            }
            client.known.insert(datagram.enters.begin(), datagram.enters.end());
            check(wc_inbox_acknowledge(inbox_.get(), datagram.witness, datagram.number));
        }
    }

    Owned<wc_world> world_ = make_world();
    Owned<wc_inbox> inbox_ = make(wc_inbox_free, wc_world_inbox, world_.get());
    Owned<wc_tick_output> output_ = make(wc_tick_output_free, wc_tick_output_new);
    std::vector<wc_entity_id> ids_;
    std::vector<float> xs_, ys_;
    std::vector<wc_packet> packets_;
    std::vector<uint64_t> keys_;
    std::vector<Client> clients_;
    uint64_t carried_ = 0;
};

} // namespace

int main() try {
    constexpr uint64_t tick_ns = 50'000'000;
    constexpr int moving_ticks = 60, ticks = 100;

    Server server(2000, 50);
    for (int tick = 1; tick <= ticks; tick++) {
        if (tick <= moving_ticks) {
            server.move_herd(tick);
        }
        const wc_tick_stats stats = server.tick(tick_ns * static_cast<uint64_t>(tick));
        if (tick % 20 == 0) {
            std::cout << "tick " << tick << ": " << stats.packets << " packets, " << stats.bytes
                      << " bytes, " << stats.lost_packets << " found lost\n";
        }
    }
    if (!server.clients_agree()) {
        throw std::runtime_error("a client's view differs from the server's");
    }
    std::cout << "despite the losses, every client has the server's view\n";
} catch (const std::exception &error) {
    std::cerr << "error: " << error.what() << '\n';
    return 1;
}
