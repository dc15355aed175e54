#include "siege.hpp"

#include <algorithm>
#include <cmath>

namespace siege {
namespace {

constexpr std::size_t plot_count = 8;
constexpr float plot_spacing = 10.0F;
constexpr float road_length = 90.0F;
constexpr int ticks_between_raiders = 25;
constexpr int bounty = 7;

int price(Weapon weapon) { return weapon == Weapon::bow ? 30 : 70; }

} // namespace

World::World(std::uint64_t seed) : dice(seed), plots(plot_count) {}

// The distributions of <random> give other numbers with each standard library.
int World::roll(int sides) {
    dice = (dice * 6364136223846793005U) + 1442695040888963407U;
    return static_cast<int>((dice >> 33U) % static_cast<std::uint64_t>(sides));
}

void World::obey(const Order& order) {
    const std::size_t index = std::visit([](const auto& it) { return it.plot; }, order);
    if (index >= plots.size()) {
        return;
    }
    std::optional<Tower>& plot = plots[index];
    if (const auto* build = std::get_if<Build>(&order)) {
        if (!plot && gold >= price(build->weapon)) {
            gold -= price(build->weapon);
            plot = Tower{build->weapon, 0};
        }
    } else if (plot) {
        gold += price(plot->weapon) / 2;
        plot.reset();
    }
}

void World::shoot(Tower& tower, float position) {
    const bool is_bow = tower.weapon == Weapon::bow;
    for (Raider& raider : raiders) {
        if (std::abs(raider.position - position) < 12.0F) {
            raider.health -= is_bow ? 4 + roll(4) : 15;
            tower.reloading = is_bow ? 6 : 30;
            if (is_bow) {
                return;
            }
        }
    }
}

void World::advance() {
    if (ticks++ % ticks_between_raiders == 0) {
        const int health = 20 + roll(20);
        const float speed = 0.2F + (0.01F * static_cast<float>(roll(30)));
        raiders.push_back({raiders_sent++, health, 0.0F, speed});
    }
    for (std::size_t index = 0; index < plots.size(); index++) {
        std::optional<Tower>& tower = plots[index];
        if (tower && tower->reloading > 0) {
            tower->reloading--;
        } else if (tower) {
            shoot(*tower, plot_spacing * static_cast<float>(index + 1));
        }
    }
    for (Raider& raider : raiders) {
        raider.position += raider.speed * (raider.health < 10 ? 0.7F : 1.0F);
        if (raider.health <= 0) {
            gold += bounty;
        } else if (raider.position >= road_length && gate > 0) {
            gate--;
        }
    }
    const auto is_gone = [](const Raider& it) { return it.health <= 0 || it.position >= road_length; };
    raiders.erase(std::remove_if(raiders.begin(), raiders.end(), is_gone), raiders.end());
}

} // namespace siege
