// Raiders march along a road to the gate, and the player builds towers beside it.
#pragma once

#include <cstdint>
#include <optional>
#include <variant>
#include <vector>

namespace siege {

enum class Weapon : std::uint8_t { bow, catapult };

struct Build {
    std::uint8_t plot;
    Weapon weapon;
};

struct Sell {
    std::uint8_t plot;
};

using Order = std::variant<Build, Sell>;

struct Tower {
    Weapon weapon;
    int reloading;
};

struct Raider {
    int id;
    int health;
    float position;
    float speed;
};

struct World {
    std::uint64_t dice = 0;
    int ticks = 0;
    int gold = 100;
    int gate = 20;
    int raiders_sent = 0;
    std::vector<std::optional<Tower>> plots;
    std::vector<Raider> raiders;

    explicit World(std::uint64_t seed);

    // An order that cannot be carried out is ignored.
    void obey(const Order& order);
    void advance();

  private:
    int roll(int sides);
    void shoot(Tower& tower, float position);
};

} // namespace siege
