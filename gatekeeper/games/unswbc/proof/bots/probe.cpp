// The C++ library's ways to the sandbox. Dragon 0 lets an exception escape if the map is 9 wide.
#include "helper.hpp"

#include <chrono>
#include <random>
#include <thread>

int main() {
    using namespace std::chrono;
    auto [self, game] = unswbc::init();
    std::random_device entropy;
    while (unswbc::update(self, game)) {
        auto const deadline = steady_clock::now() + 300us;
        int reads = 0;
        while (steady_clock::now() < deadline && reads < 300)
            reads++;
        std::this_thread::sleep_for(2s);
        self.output_log(reads, entropy(), system_clock::now().time_since_epoch().count());
        try {
            throw std::runtime_error("caught");
        } catch (std::exception const& error) {
            std::cerr << error.what() << std::endl;
            if (game.width == 9 && self.get_id() == 0)
                throw;
        }
        if (game.get_round_num() == 1 && self.get_id() < 2)
            self.do_split(2);
        else if (game.get_round_num() < 6)
            self.make_move(self.get_dir());
        unswbc::end_turn();
    }
}
