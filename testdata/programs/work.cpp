#include <algorithm>
#include <ctime>
#include <map>
#include <string>
#include <vector>

namespace shop {
template <class T> __attribute__((noinline)) T total(std::vector<T> &prices) {
	std::sort(prices.begin(), prices.end());
	T sum{};
	for (T &price : prices)
		sum += price = T(long(price * 31 + 7) % 10007);
	return sum;
}
} // namespace shop

int main() {
	std::vector<long> whole(20000);
	std::vector<double> exact(20000);
	for (int i = 0; i < 20000; i++)
		exact[i] = whole[i] = i;
	std::map<std::string, long> counts;
	while (std::clock() < CLOCKS_PER_SEC * 0.4) {
		counts["sum"] += shop::total(whole) + shop::total(exact);
		for (int i = 0; i < 5000; i++)
			counts[std::to_string(whole[i])]++;
	}
	return counts.empty();
}
